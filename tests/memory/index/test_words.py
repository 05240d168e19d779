import pytest
from hypothesis import given, strategies as st

from memory.text.words import MAX_TERM, terms, word_forms


@pytest.mark.parametrize(
    ("told", "asked"),
    [
        ("We adopted two cats", "the cat's adoption"),
        ("У меня две кошки", "что с кошками?"),
        ("Купил ёлку", "елка"),
        ("Я маю дві кішки", "що з кішками?"),
        ("Tengo dos gatos en la casa", "¿y el gato de la casa?"),
        ("我住在杭州", "杭州"),
        ("我有一只猫", "猫"),
        ("東京タワーに行った", "タワー"),
        ("ticket ZX-48113", "48113"),
        ("up to 90,000", "90000"),
        ("ＺＸ１", "zx1"),
    ],
)
def test_a_question_shares_its_terms_with_what_was_told(told, asked):
    assert terms(asked)
    assert set(terms(asked)) <= set(terms(told))


def test_stop_words_go_but_everyday_nouns_stay():
    assert terms("what is it, and why?") == terms("а что, и для чего?") == []
    assert len(terms("жена, деньги, дом, Москва")) == len(terms("wife, money, home, work")) == 4


def test_an_identifier_is_a_term_whole_and_in_parts():
    assert terms("ZX-48113") == ["zx", "48113", "zx-48113"]
    assert "c++" in terms("I write C++.")


def test_each_script_of_a_mixed_text_is_stemmed_in_its_own_language():
    assert terms("кошками running") == [*terms("кошка"), "run"]


def test_a_lone_word_is_looked_up_in_every_language_that_the_memory_holds():
    assert terms("los gatos del vecino")[0] in word_forms("gatos", ["es", "ru"])[0]


@given(st.text())
def test_any_text_has_short_terms_without_spaces(text):
    assert all(0 < len(term) <= 3 * MAX_TERM and " " not in term for term in terms(text))


def test_a_word_is_not_lost_for_being_a_stop_word_in_another_language():
    assert [terms(text) for text in ("cat", "black cat", "my son")] == [["cat"], ["black", "cat"], ["son"]]
