import gettext
import io
import re
from math import ceil

import pytest
from babel.messages.plurals import get_plural
from babel.messages.pofile import read_po

from bot.chat.tools import Tool
from bot.features import load_features
from bot.locales import LANGUAGES, _, ngettext, use_language
from scripts.messages import CATALOGUES, SOURCE, extract, marked, updated
from tests.postgres import on_sqlite

TRANSLATED = [code for code in LANGUAGES if code != "en"]
# Placeholders, slash commands, the owner's settings, and what must be typed as it is shown.
VERBATIM = re.compile(r"\{[^{}]*\}|[{}]|/settings timezone|(?<!\w)/[a-z]+|\b[A-Z]+(?:_[A-Z]+)+\b|mnemogram [a-z]+")
PHONE_COLUMNS = 38
PHONE_LINES = 32
HEADER = '# Kept.\nmsgid ""\nmsgstr ""\n"Language: pl\\n"\n"Content-Type: text/plain; charset=utf-8\\n"\n\n'


def parse(text):
    """Refuses a surplus plural form."""
    return read_po(io.StringIO(text), abort_invalid=True)


def catalogue_of(code):
    return parse((CATALOGUES / f"{code}.po").read_text(encoding="utf-8"))


def forms(text):
    return [text] if isinstance(text, str) else list(text)


def faults(text, template):
    catalogue = parse(text)
    wanted, held = ({message.id: message for message in each if message.id} for each in (template, catalogue))
    found = [("missing", name) for name in wanted.keys() - held.keys()]
    found += [("obsolete", name) for name in [*(held.keys() - wanted.keys()), *catalogue.obsolete]]
    for name, message in held.items():
        translations, verbatim = forms(message.string), sorted(VERBATIM.findall(forms(name)[-1]))
        if message.fuzzy:
            found.append(("fuzzy", name))
        elif not all(each.strip() for each in translations):  # Babel reads an absent plural form as an empty one
            found.append(("empty", name))
        elif any(sorted(VERBATIM.findall(each)) != verbatim for each in translations):
            found.append(("changed", name))
    return found


def template_of(tmp_path, code):
    (tmp_path / "module.py").write_text(code, encoding="utf-8")
    return extract(tmp_path)


@pytest.fixture(scope="module")
def template():
    return extract(SOURCE)


def test_every_catalogue_is_offered_and_every_language_has_one():
    assert {path.stem for path in CATALOGUES.glob("*.po")} == set(TRANSLATED)


@pytest.mark.parametrize("code", TRANSLATED)
def test_a_catalogue_translates_exactly_what_the_source_says(code, template):
    text = (CATALOGUES / f"{code}.po").read_text(encoding="utf-8")
    assert faults(text, template) == [], "Run `python -m scripts.messages`, and see docs/contributing.md."


@pytest.mark.parametrize(
    ("right", "wrong", "fault"),
    [
        ('msgid "See {name} in /memory"\nmsgstr "{name} jest w /memory"', "", "missing"),
        ('"{name} jest w /memory"', '""', "empty"),
        ('msgid "See', '#, fuzzy\nmsgid "See', "fuzzy"),
        ('msgid "See', 'msgid "Gone"\nmsgstr "Nie ma"\n\nmsgid "See', "obsolete"),
        ('msgid "See', '#~ msgid "Gone"\n#~ msgstr "Nie ma"\n\nmsgid "See', "obsolete"),
        ("{name} jest", "{nazwa} jest", "changed"),
        ("{name} jest", "{name} } jest", "changed"),
        ("w /memory", "w /pamiec", "changed"),
        ("{n} dzień", "jeden dzień", "changed"),
        ('msgstr[2] "{n} dni"', "", "empty"),
    ],
)
def test_a_fault_in_a_catalogue_is_found(tmp_path, right, wrong, fault):
    template = template_of(tmp_path, '_("See {name} in /memory"), ngettext("{n} day", "{n} days", n)')
    text = HEADER + (
        'msgid "See {name} in /memory"\nmsgstr "{name} jest w /memory"\n\n'
        'msgid "{n} day"\nmsgid_plural "{n} days"\nmsgstr[0] "{n} dzień"\nmsgstr[1] "{n} dni"\nmsgstr[2] "{n} dni"\n'
    )
    assert faults(text, template) == []
    assert [kind for kind, _name in faults(text.replace(right, wrong), template)] == [fault]


def test_a_message_is_found_wherever_it_is_marked():
    code = """f"{_('Inside')}", N_("Later" " on"), _(variable), ngettext("One", "Many", 2), other("No")"""
    assert list(marked(code)) == ["Inside", "Later on", ("One", "Many")]


def test_an_update_keeps_translations_and_leaves_what_changed_to_be_done(tmp_path):
    old = {"Yes": "Tak", "Send it again.": "Wyślij ponownie.", "Gone": "Nie ma"}
    text = HEADER + "\n".join(f'msgid "{english}"\nmsgstr "{polish}"\n' for english, polish in old.items())
    template = template_of(tmp_path, '_("Yes"), _("Send it again!"), _("Hello")')
    new = updated(text, template)
    assert new.startswith(HEADER)
    assert parse(new)["Yes"].string == "Tak"
    assert faults(new, template) == [("fuzzy", "Send it again!"), ("empty", "Hello")]
    assert updated(new, template) == new


@pytest.mark.parametrize("code", TRANSLATED)
def test_the_plural_rule_is_the_languages_own(code):
    catalogue, known = catalogue_of(code), get_plural(code)
    ours, theirs = gettext.c2py(catalogue.plural_expr), gettext.c2py(known.plural_expr)
    assert catalogue.num_plurals == known.num_plurals
    assert [count for count in range(1000) if ours(count) != theirs(count)] == []


@pytest.mark.parametrize(
    ("code", "endings"),
    [
        ("en", ["1 month", "2 months", "5 months", "21 months"]),
        ("ru", ["1 месяц", "2 месяца", "5 месяцев", "21 месяц"]),
        ("uk", ["1 місяць", "2 місяці", "5 місяців", "21 місяць"]),
        ("pl", ["1 miesiąc", "2 miesiące", "5 miesięcy", "21 miesięcy"]),
        ("vi", ["1 tháng gần nhất", "2 tháng gần nhất", "5 tháng gần nhất", "21 tháng gần nhất"]),
    ],
)
def test_a_noun_agrees_with_its_number(code, endings):
    for count, ending in zip((1, 2, 5, 21), endings, strict=True):
        with use_language(code):
            text = ngettext("Learn from the last {count} month", "Learn from the last {count} months", count)
        assert text.format(count=count).endswith(ending)


@pytest.mark.parametrize(
    ("tag", "words"),
    [
        ("ru", "Часовой пояс"),
        ("uk", "Часовий пояс"),
        ("pl-PL", "Strefa czasowa"),
        ("vi", "Múi giờ"),
        ("pt-br", "Time zone"),
        (None, "Time zone"),
    ],
)
async def test_the_language_follows_telegram(bot, telegram, tag, words):
    assert words in (await telegram.person(42, language_code=tag).ask("/settings")).buttons


async def test_a_language_chosen_in_settings_is_one_persons_and_lasts_until_it_is_given_up(bot, telegram, boris):
    ana = telegram.person(42, language_code="ru")
    settings = await ana.ask("/settings")
    await bot.press(ana, settings, "Язык")
    await bot.press(ana, settings, "Polski")
    assert "Język: Polski" in settings.text

    await bot.start()
    assert "Language: English" in (await boris.ask("/settings")).text
    settings = await ana.ask("/settings")
    await bot.press(ana, settings, "Język")
    await bot.press(ana, settings, "Jak w Telegramie")
    assert "Язык: Русский" in settings.text


@pytest.mark.parametrize(("code", "word"), [("ru", "Всё"), ("uk", "все"), ("pl", "wszystko"), ("vi", "tất cả")])
async def test_forget_takes_the_word_for_all_in_the_persons_language(bot, telegram, code, word):
    ana = telegram.person(42, language_code=code)
    await bot.tell(ana, "My cat is called Bublik.")
    await bot.press(ana, await ana.ask(f"/forget {word}"))
    assert await bot.texts(ana) == []


async def test_the_command_menu_is_published_in_each_language(bot, telegram):
    await bot.until(lambda: len(telegram.calls_to("setMyCommands")) == len(LANGUAGES))
    menus = {call.params.get("language_code"): call.params["commands"] for call in telegram.calls_to("setMyCommands")}
    english = menus.pop(None)
    assert [each["command"] for each in english] == [
        name for name, action in load_features().commands.items() if action.in_menu
    ]
    assert list(menus) == TRANSLATED
    for code, menu in menus.items():
        for shown, original in zip(menu, english, strict=True):
            with use_language(code):
                assert shown == original | {"description": _(original["description"])}
            assert shown != original
            assert len(shown["description"]) <= 256


@on_sqlite
async def test_start_and_help_fit_a_phone_in_every_language(stopped_bot, telegram):
    await stopped_bot.start(admin_users="42", llm_vision=True, transcription_model="openai/whisper-1")
    for code in LANGUAGES:
        admin = telegram.person(42, language_code=code)
        for command in ("/start", "/help"):
            lines = (await admin.ask(command)).text.splitlines()
            assert sum(ceil(len(line) / PHONE_COLUMNS) or 1 for line in lines) <= PHONE_LINES, (code, command)


def test_a_call_that_may_wait_for_a_tap_is_put_into_words():
    """`Tool.describe` shows the English names of the tool and its arguments, which suits only another's tools."""
    writing = [tool for tool in load_features().tools.values() if not tool.reads_only]
    assert [tool.__name__ for tool in writing if tool.describe is Tool.describe] == ["SendIcs"]  # it never waits
