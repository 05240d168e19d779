"""Takes out of an answer what the app added to the prompt, and the model repeats."""

import regex

from bot.chat.prompt.instructions import CORRECTS, CUT_OFF, NO_MORE_TOOLS, REPLIES, SCHEDULED, WINDOW_FILLING
from memory import Marks

_UNSEEN = "memory|profile|note|preferences|summary"
_QUOTING = "quote|forwarded"  # a model also uses these to show the user a passage, which then stays
_STAMP = r"\A\s*\[\d{4}-\d\d-\d\d \d\d:\d\d\] ?"
_CLOCK = r"Now: \w+ \d{4}-\d\d-\d\d \d\d:\d\d[+-]\d{4} \([^()\n]*\)\.?"
_SENTENCES = "|".join(regex.escape(each, literal_spaces=True) for each in (WINDOW_FILLING, SCHEDULED, NO_MORE_TOOLS))
_CUT_OFF = rf" ?{regex.escape(CUT_OFF, literal_spaces=True)}"
_MARKER = r"^\[(?:The user (?:sent|attached) |The link http|photo: )"
_RELATION = rf"^(?:{REPLIES}|{CORRECTS}):\n<quote>"

_STARTS = Marks(
    rf"</?(?:{_UNSEEN}|{_QUOTING})>|{_STAMP}|{_CLOCK}|{Marks.BETWEEN_SENTENCES}(?:{_SENTENCES})"
    rf"|{_CUT_OFF}|{_MARKER}|{_RELATION}"
)
_ECHO = Marks(
    # Ours hold text. A tag that holds another, or follows <details>, is somebody's XML or HTML.
    rf"(?<!<details>\s*){Marks.BETWEEN_SENTENCES}<(?P<tag>{_UNSEEN})>(?!\s*<\w| )(?P<body>.*?)(?:</(?P=tag)>|\Z)\s*"
    rf"|<(?P<tag>{_UNSEEN})> [^<]*</(?P=tag)>\s*"
    rf"|{_RELATION}.*?(?:</quote>|\Z)\s*"
    rf"|<(?P<quoting>{_QUOTING})>(?:\n|(?=[^<]*</)|(?! ))(?P<passage>.*?)(?:\n?</(?P=quoting)>|\Z)"
    rf"|(?:{_CLOCK}|{_SENTENCES})\s*|{_CUT_OFF}|{_MARKER}[^\n]*\n?"
)
_STAMPED = regex.compile(_STAMP)


def without_echoes(text: str, *, finished: bool) -> str:
    def kept(echo: regex.Match[str]) -> str:
        is_the_answer = finished and echo["tag"] == "summary" and echo[0].strip() == text.strip()
        return (echo["body"] if is_the_answer else echo["passage"]) or ""

    if not finished:
        text = _STARTS.before_unfinished(text)
    return _STAMPED.sub("", _ECHO.replace(text, kept)).strip()
