"""The Bot API's errors, in its own words, and the checks that raise them."""

import re
from dataclasses import dataclass, replace
from urllib.parse import urlsplit

MAX_TEXT = 4096
MAX_CAPTION = 1024
MAX_ENTITIES = 100
MAX_CALLBACK_BYTES = 64


@dataclass(frozen=True)
class Refusal:
    code: int
    description: str
    retry_after: int | None = None
    carried_out: bool = False  # the call takes effect, and only its answer is lost


class RefusedError(Exception):
    def __init__(self, refusal: Refusal) -> None:
        self.refusal = refusal


def bad_request(reason: str) -> Refusal:
    return Refusal(400, f"Bad Request: {reason}")


def no_right_to_send(kind: str) -> Refusal:
    return bad_request(f"not enough rights to send {kind} to the chat")


def flood(seconds: int) -> Refusal:
    return Refusal(429, f"Too Many Requests: retry after {seconds}", retry_after=seconds)


TOO_LONG = bad_request("message is too long")
EMPTY_TEXT = bad_request("text must be non-empty")
BAD_ENTITIES = bad_request("can't parse entities: an entity lies outside the text or cuts a character")
BAD_BUTTON = bad_request("BUTTON_DATA_INVALID")
NOT_MODIFIED = bad_request(
    "message is not modified: specified new message content and reply markup are exactly the same"
    " as a current content and reply markup of the message"
)
NO_REPLY_TARGET = bad_request("message to be replied not found")
NO_THREAD = bad_request("message thread not found")
TOPIC_CLOSED = bad_request("TOPIC_CLOSED")
ADMIN_REQUIRED = bad_request("CHAT_ADMIN_REQUIRED")
NO_CHAT = bad_request("chat not found")
NO_DRAFTS = bad_request("TEXTDRAFT_PEER_INVALID")
FILE_TOO_BIG = bad_request("file is too big")
UNAUTHORIZED = Refusal(401, "Unauthorized")
BLOCKED = Refusal(403, "Forbidden: bot was blocked by the user")
NO_METHOD = Refusal(404, "Not Found")
SECOND_POLLER = Refusal(
    409, "Conflict: terminated by other getUpdates request; make sure that only one bot instance is running"
)
WEBHOOK_IS_SET = Refusal(
    409, "Conflict: can't use getUpdates method while webhook is active; use deleteWebhook to delete the webhook first"
)
BAD_GATEWAY = Refusal(502, "Bad Gateway")
ANSWER_LOST = replace(BAD_GATEWAY, carried_out=True)


def require(condition: object, refusal: Refusal) -> None:
    if not condition:
        raise RefusedError(refusal)


def utf16_length(text: str) -> int:
    return len(text.encode("utf-16-le")) // 2


def check_text(text: str, entities: list[dict], limit: int = MAX_TEXT) -> None:
    require(utf16_length(text) <= limit, TOO_LONG)
    units = text.encode("utf-16-le")
    for entity in entities:
        start, end = entity["offset"], entity["offset"] + entity["length"]
        require(0 <= start < end <= len(units) // 2, BAD_ENTITIES)
        try:
            units[2 * start : 2 * end].decode("utf-16-le")
        except UnicodeDecodeError:
            raise RefusedError(BAD_ENTITIES) from None
        if entity["type"] == "text_link":
            url = entity.get("url", "")
            require(_is_valid_url(url), bad_request(f"entity URL '{url}' is invalid: Wrong HTTP URL"))


def check_keyboard(markup: dict) -> None:
    for row in markup.get("inline_keyboard", []):
        for button in row:
            require(0 < len(button.get("callback_data", "-").encode()) <= MAX_CALLBACK_BYTES, BAD_BUTTON)


def _is_valid_url(url: str) -> bool:
    try:
        parts = urlsplit(url)
        host, port = parts.hostname or "", parts.port
    except ValueError:
        return False
    if parts.scheme == "tg":
        return bool(host)
    return parts.scheme in ("http", "https") and port != 0 and bool(re.fullmatch(r"[\w%-]+(\.[\w%-]+)+\.?", host))
