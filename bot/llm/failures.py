"""Sorts providers' many errors into the few kinds that we act on, and makes their words fit for the log."""

import os
import re
from collections.abc import Iterable
from enum import Enum
from itertools import pairwise

from memory import MnemogramError

MOST_CHARS = 400
GAP = "…"

_LIKE_A_KEY = r"[\w.-]*\*{3,}[\w.-]*|(?=[\w.-]*\d)\w[\w.-]{27,}|\bsk-[\w-]+|(?<=key=)\S+|(?<=://)[^/\s]+(?=@)"
# Quoted phrases, JSON and escaped letters may be the model's own output, which we have not seen.
_LIKE_TEXT = r"""[{].*|(?<!\w)(['"`])[^'"`\s]+\s[^'"`]*\1|(\\+(u[0-9a-f]{4}|x[0-9a-f]{2}))+"""
_WORD = re.compile(r"\w+")
# These stay, or a provider's English could not be read. They tell nothing about a user.
_FUNCTION_WORDS = re.findall(r"\w+", "a an and are as at be by can for has in is it no not of on or the to was you")


class Failure(Enum):
    """The values are for the owner: the cause and the cure."""

    NO_CREDIT = "the account has no credit left. Top it up, or raise its spending limit"
    QUOTA = "the plan's daily quota is spent. Wait for tomorrow, move to a paid plan, or set FALLBACK_MODELS"
    REGION = "the provider blocks this server's country or address. Use a proxy (HTTPS_PROXY) or another provider"
    BAD_KEY = "the key is missing or was refused. Check LLM_API_KEY or the provider's own variable"
    UNKNOWN_MODEL = "the provider has no such model. Check LLM_MODEL, MEMORY_MODEL and LLM_API_BASE"
    RATE_LIMIT = "the provider's rate limit was reached"
    TOO_LONG = "the request was too long. Set LLM_WINDOW to the model's window"
    REFUSED = "the provider refused the content"
    TIMED_OUT = "no answer came within LLM_TIMEOUT"
    EMPTY = "the answer was empty"
    DOWN = "the provider is down or cannot be reached. Check the network and LLM_API_BASE"
    REJECTED = "the provider rejected the request"


PASSING = frozenset({Failure.RATE_LIMIT, Failure.TIMED_OUT, Failure.DOWN})
ABOUT_THE_ACCOUNT = frozenset({Failure.NO_CREDIT, Failure.QUOTA, Failure.REGION, Failure.BAD_KEY})
ABOUT_THE_SETUP = frozenset({Failure.REGION, Failure.BAD_KEY, Failure.UNKNOWN_MODEL})
ABOUT_THE_REQUEST = frozenset({Failure.TOO_LONG, Failure.REFUSED, Failure.EMPTY})

_ABOUT_CONTENT = (
    r"content[_ ]?(policy|filter|management|exists risk)|(inappropriate|prohibited|sensitive)[_ ](content|words)"
)
_WEB_PAGE = r"<!doctype html|<html|cloudflare"  # from a firewall in front of the provider
# Providers disagree on the status of these, so a client error is told apart by its wording.
_WORDINGS = {
    Failure.REGION: r"unsupported_country|(region|territory|location)( is)? not supported|request not allowed"
    r"|(not available|unavailable) in your (region|country)|check your network settings",
    Failure.NO_CREDIT: r"insufficient[_ ](quota|credit|balance|funds)|credit balance|billing_hard_limit"
    r"|credits are depleted|key limit exceeded|api usage limits|spend(ing)? (cap|limit)",
    Failure.TOO_LONG: r"context[_ ]?(length|window|size)|too long|too many tokens|maximum number of tokens"
    r"|request too large",
    Failure.REFUSED: rf"{_ABOUT_CONTENT}|safety|flagged|moderation",
    Failure.BAD_KEY: r"(invalid|incorrect|missing)[_ ](\w+ )?(x-)?api[_ -]key"
    r"|api[_ ]key[_ ](not valid|invalid|expired)",
    Failure.UNKNOWN_MODEL: r"model_not_found|(invalid|unknown|not a valid) model|model\b.{0,80} (not found|not exist)",
}
# What is sent as a rate limit, though no short wait helps.
_WORDINGS_OF_429 = {
    Failure.NO_CREDIT: _WORDINGS[Failure.NO_CREDIT],
    Failure.TOO_LONG: r"request too large",
    Failure.QUOTA: r"per[-_ ]?day",
}
_STATUSES = {
    401: Failure.BAD_KEY,
    402: Failure.NO_CREDIT,
    403: Failure.BAD_KEY,
    404: Failure.UNKNOWN_MODEL,
    408: Failure.TIMED_OUT,
    413: Failure.TOO_LONG,
    429: Failure.RATE_LIMIT,
    504: Failure.TIMED_OUT,
}

# The ways in which providers state what a whole request, or a reply, may have.
_LIMIT = (
    r"limit (\d+), requested|maximum context length is (\d+)|tokens > (\d+) maximum|tokens allowed \(?(\d+)"
    r"|(\d+) maximum context length|context size \((\d+)"
)
_REPLY_LIMIT = r"max_\w*tokens\W.{0,80}?(?:less than or equal to|at most|\d >|\[1,) `?(\d+)"
_WAIT = r"retryDelay\W+([\d.]+)s"
_MESSAGE = r"""(?:message|"error|"detail)\\*(["']): ?\\*(["'])(?P<message>.+?)\\*\2(?:\\*n|\s)*[,}]"""


class ModelError(MnemogramError):
    """Its message may be logged: of the provider's words it holds only those that echo no key and no prompt."""

    def __init__(
        self,
        model: str,
        failure: Failure,
        status: int | None = None,
        retry_after: float = 0,
        wording: str = "",
        quote: str = "",
    ) -> None:
        said = f' The provider said: "{quote}"' if quote else ""
        http = f" (HTTP {status})" if status else ""
        super().__init__(f"{model}{http}: {failure.value}.{said}")
        self.quote = quote
        self.failure = failure
        self.status = status
        self.retry_after = retry_after or _number(_WAIT, wording)
        self.limit = int(_number(_LIMIT, wording)) if failure is Failure.TOO_LONG else 0
        self.reply_limit = int(_number(_REPLY_LIMIT, wording))
        self._wording = wording

    @property
    def may_be_about_content(self) -> bool:
        """Whether it could be a refusal of the content, in words that we do not know. Firewalls read content too."""
        if self.status == 403 and self.failure in (Failure.BAD_KEY, Failure.REGION):
            return self.mentions(_WEB_PAGE) or not self.mentions(_WORDINGS[self.failure])
        return self.failure is Failure.REJECTED

    def mentions(self, pattern: str) -> bool:
        return bool(re.search(pattern, self._wording, re.IGNORECASE))


def explain(model: str, error: Exception, key: str | None = None, private: Iterable[str] = ()) -> ModelError:
    """Sort an exception of litellm's. `private` is the users' text that was sent."""
    cause = getattr(error, "original_exception", None) or error  # litellm wraps what breaks a stream
    status = getattr(cause, "status_code", None)
    status = status if isinstance(status, int) else None
    # Groq appends what the model wrote, which could be mistaken for any of the wordings.
    said, body = (str(part).partition('failed_generation"')[0] for part in (cause, getattr(cause, "body", "") or ""))
    wording = f"{type(cause).__name__} {said} {body}"
    wait = str((getattr(cause, "litellm_response_headers", None) or {}).get("retry-after", ""))
    retry_after = float(wait) if re.fullmatch(r"\d+(\.\d+)?", wait) else 0
    quote = redacted(_message(said), key, private)
    return ModelError(model, _failure(status, wording), status, retry_after, wording, quote)


def _failure(status: int | None, wording: str) -> Failure:
    if status == 403 and re.search(_WEB_PAGE, wording, re.IGNORECASE):
        return Failure.REGION
    if status == 500 and re.search(_ABOUT_CONTENT, wording, re.IGNORECASE):  # as some gateways send it
        return Failure.REFUSED
    if status is None or status >= 500:
        return Failure.TIMED_OUT if status == 504 or re.search("(?i)time(d )?out", wording) else Failure.DOWN
    for failure, pattern in (_WORDINGS_OF_429 if status == 429 else _WORDINGS).items():
        if re.search(pattern, wording, re.IGNORECASE):
            return failure
    return _STATUSES.get(status, Failure.REJECTED)


def _message(said: str) -> str:
    """litellm passes on a whole body or only its message, behind names of its own. A gateway nests another's."""
    if title := re.search(r"<title>(.*?)</title>", said, re.IGNORECASE):
        return title[1]
    if messages := [found["message"] for found in re.finditer(_MESSAGE, said)]:
        return " ".join(dict.fromkeys(messages))
    return re.sub(r"^([\w.]*(Error|Exception)\w*[ :-]+)+", "", said).partition("\n")[0]


def _number(pattern: str, wording: str) -> float:
    found = re.search(pattern, wording, re.IGNORECASE)
    return float(next(filter(None, found.groups()))) if found else 0


def redacted(message: str, key: str | None, private: Iterable[str]) -> str:
    """Remove keys and every word of the private texts from a provider's message, which may echo either."""
    keys = [key, *(value for name, value in os.environ.items() if name.endswith("_API_KEY"))]
    for each in keys:
        message = re.sub(rf"(?<!\w){re.escape(each)}(?!\w)", GAP, message) if each else message
    message = " ".join(re.sub(r"\\+[nt]", " ", message[: 2 * MOST_CHARS]).split())
    message = re.sub(_LIKE_TEXT, GAP, re.sub(_LIKE_A_KEY, GAP, message))

    text = " ".join(_WORD.findall(" ".join(private).casefold()))
    words = _WORD.findall(message)
    echoed = {word for word in words if word not in _FUNCTION_WORDS and _holds(text, word)}
    for pair in pairwise(words):
        if echoed.intersection(pair) and " ".join(pair).casefold() in text:
            echoed.update(pair)
    message = _WORD.sub(lambda word: GAP if word[0] in echoed else word[0], message)
    return re.sub(rf"{GAP}(\W*{GAP})+", GAP, message)[:MOST_CHARS]


def _holds(text: str, word: str) -> bool:
    """A long word may have been cut by the provider, and some scripts have no spaces."""
    word = word.casefold()
    return word in text if len(word) > 3 or not word.isascii() else f" {word} " in f" {text} "
