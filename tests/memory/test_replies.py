import pytest

from memory import without_reasoning


@pytest.mark.parametrize("text", ["<think>a plot</think>\n\nAnswer", " <thinking>a <b> plot</thinking>Answer"])
def test_no_cut_of_the_stream_shows_the_reasoning(text):
    assert all("Answer".startswith(without_reasoning(text[:end])) for end in range(len(text)))
    assert without_reasoning(text) == "Answer"


def test_reasoning_whose_tag_the_template_opened_is_dropped():
    assert without_reasoning("a plot\n</think>\n\nAnswer") == "Answer"


@pytest.mark.parametrize("text", ["Write <think>\nthoughts\n</think>\nfirst.", "```\n</think>\n```", "<div> is a tag"])
def test_an_answer_may_talk_about_tags(text):
    assert without_reasoning(text) == text
