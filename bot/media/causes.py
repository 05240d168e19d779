"""Why something was not read. A child process reports a cause; the bot puts it into the user's language."""

from enum import StrEnum, auto


class Cause(StrEnum):
    EMPTY = auto()
    TOO_LARGE = auto()
    UNSUPPORTED = auto()
    BROKEN = auto()
    TOO_SLOW = auto()
    TOO_HEAVY = auto()
    NOT_INSTALLED = auto()

    NO_TEXT = auto()
    SCANNED = auto()
    ENCRYPTED = auto()
    TOO_MANY_PAGES = auto()
    TOO_MUCH_TEXT = auto()
    TOO_LARGE_UNPACKED = auto()

    NOT_A_CALENDAR = auto()
    TOO_MANY_EVENTS = auto()

    NOT_AN_IMAGE = auto()
    TOO_MANY_PIXELS = auto()

    NO_SOUND = auto()
    TOO_LONG = auto()
    NO_WHISPER = auto()
    NO_WHISPER_MODEL = auto()

    BAD_ADDRESS = auto()
    NOT_PUBLIC = auto()
    UNREACHABLE = auto()
    BAD_CERTIFICATE = auto()
    NOT_FOUND = auto()
    SITE_FAILED = auto()
    NEEDS_LOGIN = auto()
    NEEDS_JAVASCRIPT = auto()
    NOT_A_PAGE = auto()
    PAGE_TOO_LARGE = auto()
    PAGE_TOO_SLOW = auto()
    TOO_MANY_REDIRECTS = auto()


class UnreadableError(Exception):
    """Raised by a parser. It reaches the bot as a MediaError."""

    def __init__(self, cause: Cause) -> None:
        super().__init__(cause)
        self.cause = cause
