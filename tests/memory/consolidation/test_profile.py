import json
from datetime import timedelta

from hypothesis import given, strategies as st

from memory.profile import fit_profile
from memory.text.tokens import count_tokens
from tests.memory.consolidation.talk import NOON, entry


def test_the_profile_is_topics_of_keys_whatever_the_order_of_entries():
    entries = [entry("pets.cat", "Бублик"), entry("housing.budget", "90k"), entry("pets.dog", "Rex", about="Ana")]
    text = '{"housing": {"budget": "90k"}, "pets": {"cat": "Бублик", "dog": "Ana: Rex"}}'
    assert fit_profile(entries, 100).json == fit_profile(entries[::-1], 100).json == text


def test_muted_and_secret_entries_never_enter():
    profile = fit_profile([entry("a.b", "x", muted=True), entry("a.c", "y", secret=True, pinned=True)], 100)
    assert (profile.json, profile.entries, profile.dormant) == ("{}", (), ())


def test_instructions_and_pinned_entries_leave_last():
    trivia = [entry(f"misc.k{n}", "some fact", importance=0.9) for n in range(50)]
    kept = [entry("instructions.style", "brief", importance=0), entry("notes.n", "nuts", importance=0, pinned=True)]
    profile = fit_profile([*kept, *trivia], 60)
    assert set(kept) < set(profile.entries)
    assert profile.dormant


def test_one_huge_entry_does_not_keep_the_others_out():
    profile = fit_profile([entry("notes.n", "word " * 500, pinned=True), entry("pets.cat", "Bublik")], 50)
    assert json.loads(profile.json) == {"pets": {"cat": "Bublik"}}


@given(st.lists(st.text(min_size=1), max_size=30), st.integers(1, 200))
def test_it_fits_and_loses_no_entry(values, tokens):
    entries = [entry(f"t{n % 3}.k{n}", value) for n, value in enumerate(values)]
    profile = fit_profile(entries, tokens)
    assert count_tokens(profile.json) <= tokens
    assert sorted(profile.entries + profile.dormant, key=entries.index) == entries
    assert sum(map(len, json.loads(profile.json).values())) == len(profile.entries)


def test_with_no_importance_basic_facts_and_lists_outlast_newer_details():
    basics = [entry("food.diet", "vegan"), entry("todo_list.tax", "file the tax return")]
    details = [entry(f"friends.size_{n}", f"wears size {n}", NOON + timedelta(days=300)) for n in range(150)]
    assert set(basics) <= set(fit_profile([*basics, *details], 300).entries)


def test_a_birthday_is_in_the_profile_only_when_it_is_near():
    near, far = (entry("dates.birthday", "born", subject=day, yearly=day) for day in ("05-20", "09-01"))
    assert fit_profile([near, far], 300, NOON).entries == (near,)
