from hypothesis import given, strategies as st

from memory.text.splitting import LONGEST, split, split_paragraphs

pieces = st.sampled_from(["word ", "Sentence ends. ", "\n\n", "杭州", "x" * 200, "🙂", "e\u0301", " " * 90, ", "])


@given(st.lists(pieces, max_size=120).map("".join), st.sampled_from([split, split_paragraphs]))
def test_passages_are_short_and_hold_the_whole_text(text, cut):
    passages = [text[start:stop] for start, stop in cut(text)]
    assert all(0 < len(passage) <= LONGEST and passage == passage.strip() for passage in passages)
    assert "".join("".join(passages).split()) == "".join(text.split())


def test_a_long_text_is_cut_between_sentences():
    text = "The viewing was moved again, because the owner is away. " * 40
    assert all(text[start:stop].endswith("away.") for start, stop in split(text))


def test_a_script_without_spaces_is_cut_shorter():
    assert max(stop - start for start, stop in split("我住在杭州，周末去看房子。" * 100)) < LONGEST / 3


def test_paragraphs_part_but_a_heading_or_a_question_stays_with_what_follows():
    paragraphs = [
        "House rules\n\nPets are welcome, if they are\nkept on a lead.",
        "The boiler is serviced in May.",
        "Who has the spare key?\n\nThe caretaker has it.",
    ]
    text = f"{paragraphs[0]}\n{paragraphs[1]}\n\n{paragraphs[2]}"
    assert [text[start:stop] for start, stop in split_paragraphs(text)] == paragraphs
