"""Tells a question by its mark, in any script."""

QUESTION_MARKS = ("?", "？", "؟", "\u037e")


def has_question_mark(text: str) -> bool:
    return any(mark in text for mark in QUESTION_MARKS)


def is_question(text: str) -> bool:
    """Whether the text ends with a question mark."""
    return text.endswith(QUESTION_MARKS)
