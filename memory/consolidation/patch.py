"""A model's reply, read leniently: each part that is valid is kept, and the rest is dropped."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import date, datetime
from decimal import Decimal
from typing import Annotated, Literal

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    OnErrorOmit,
    StringConstraints,
    ValidationError,
    ValidatorFunctionWrapHandler,
    WrapValidator,
)
from pydantic_core import PydanticUseDefault

from memory.errors import ContentRefusedError, ModelRefusedError
from memory.protocols import LanguageModel, ModelRequest
from memory.records import NAME_CHARS, VALUE_CHARS, Turn
from memory.refusals import find_refused
from memory.text.locales import WORLD_ENGLISH
from memory.text.numbers import read_amount
from memory.text.replies import json_answers
from memory.text.secrets import secrets_in

SUMMARY_CHARS = 8000
MAX_CHANGES = 60
MAX_TAGS = 8
SECRET_CHARS = 4  # a shorter one would be found in any text
MAX_TRIGGERS = 8
LEAP_YEAR = 2000
_PARTS = {"changes": list, "events": list, "said_by": list, "labels": list, "summary": str}


def _one_line(value: object) -> object:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, list) and all(isinstance(item, str) for item in value):
        value = ", ".join(value)
    return " ".join(str(value).replace("\0", "").split()) if isinstance(value, str | int | float) else value


def _listed(value: object) -> object:
    return [value] if isinstance(value, int | str) else value


def _with_hour(value: object) -> object:
    """A bare date or a number is no appointment's time."""
    return value if isinstance(value, datetime) or (isinstance(value, str) and ":" in value) else None


def _first_day(value: object) -> object:
    """Of a month, or of a moment."""
    return f"{value}-01"[:10] if isinstance(value, str) else value


def month_and_day(value: str) -> str:
    """Check a yearly date, and return it as MM-DD. A year before it is dropped."""
    return f"{date.fromisoformat(f'{LEAP_YEAR}-{value[-5:]}'):%m-%d}"


def _number(value: object) -> object:
    """A model may write an amount as it was said, or as the first of a pair such as 128/84."""
    if isinstance(value, str) and (amount := read_amount(value.partition("/")[0], WORLD_ENGLISH)):
        return amount.value
    return value


def _or_default(value: object, validate: ValidatorFunctionWrapHandler) -> object:
    try:
        return validate(value)
    except ValidationError:
        raise PydanticUseDefault from None


_LINE = BeforeValidator(_one_line)
_OPTIONAL = WrapValidator(_or_default)
_Name = Annotated[str, StringConstraints(min_length=1, max_length=NAME_CHARS), _LINE]
_Value = Annotated[str, StringConstraints(max_length=VALUE_CHARS), _LINE]
_Label = Annotated[_Name | None, _OPTIONAL]
_Flag = Annotated[bool, _OPTIONAL]
_Yearly = Annotated[Annotated[str, AfterValidator(month_and_day)] | None, _OPTIONAL]
_Names = Annotated[tuple[OnErrorOmit[_Name], ...], BeforeValidator(_listed), _OPTIONAL]
_Numbers = Annotated[tuple[OnErrorOmit[int], ...], BeforeValidator(_listed), _OPTIONAL]
_Secret = Annotated[str, StringConstraints(min_length=SECRET_CHARS, max_length=VALUE_CHARS), _LINE]
_Gist = Annotated[str, StringConstraints(strict=True, max_length=SUMMARY_CHARS), _OPTIONAL]


class Change(BaseModel):
    model_config = ConfigDict(frozen=True)

    op: Literal["set", "retract"]
    topic: _Name
    key: _Name
    value: _Value | None = None
    sources: _Numbers = ()
    importance: Annotated[float | None, Field(ge=0, le=1), _OPTIONAL] = None
    reason: Annotated[_Value | None, _OPTIONAL] = None
    triggers: _Names = ()  # situations in which the fact matters though nobody mentions it
    due: Annotated[datetime | None, BeforeValidator(_with_hour), _OPTIONAL] = None  # local, unless it has an offset
    refutes: _Flag = False  # the old value was a mistake, rather than true until now
    subject: _Label = None
    sensitive: _Flag = False
    safety: _Flag = False  # it stays in the profile, even if it is sensitive
    yearly: _Yearly = None
    label: _Label = None  # the key in the user's language
    topic_label: _Label = None


class ReportedEvent(BaseModel):
    """An event, as the model reports it."""

    model_config = ConfigDict(frozen=True)

    text: _Value
    sources: _Numbers = ()
    on: Annotated[
        date | None, Field(ge=date(1900, 1, 1), le=date(2200, 1, 1)), BeforeValidator(_first_day), _OPTIONAL
    ] = None
    subject: _Label = None
    sensitive: _Flag = False
    tags: _Names = ()
    amount: Annotated[Decimal | None, Field(gt=-(10**15), lt=10**15), BeforeValidator(_number), _OPTIONAL] = None
    reading: Annotated[bool | None, _OPTIONAL] = None  # a measurement, which is never summed
    unit: _Label = None
    replaces: Annotated[int | None, _OPTIONAL] = None  # the event that it corrects, or with no text takes back


class Label(BaseModel):
    """What a model says of a statement that was stored without labels."""

    model_config = ConfigDict(frozen=True)

    n: int
    subject: _Label = None
    sensitive: _Flag = False
    safety: _Flag = False
    yearly: _Yearly = None


class Patch(BaseModel):
    model_config = ConfigDict(frozen=True)

    changes: Annotated[tuple[OnErrorOmit[Change], ...], _OPTIONAL] = ()
    events: Annotated[tuple[OnErrorOmit[ReportedEvent], ...], _OPTIONAL] = ()
    secrets: Annotated[tuple[OnErrorOmit[_Secret], ...], BeforeValidator(_listed), _OPTIONAL] = ()
    said_by: Annotated[tuple[str, ...], _OPTIONAL] = ()  # the reply to a second look
    labels: Annotated[tuple[OnErrorOmit[Label], ...] | None, _OPTIONAL] = None
    summary: _Gist = ""
    episode: _Gist = ""
    whole: bool = False  # false when the reply was cut off, or held no patch
    refused: bool = False  # the provider refused what the request says

    def followed_by(self, later: "Patch") -> "Patch":
        """One patch from the replies about two pages of a batch."""
        return later.model_copy(
            update={
                "changes": self.changes + later.changes,
                "events": self.events + later.events,
                "secrets": self.secrets + later.secrets,
                "summary": later.summary or self.summary,
            }
        )


def read_patch(reply: str) -> Patch:
    for found in json_answers(reply):
        if any(isinstance(found.fields.get(name), kind) for name, kind in _PARTS.items()):
            patch = Patch.model_validate(found.fields | {"whole": found.whole, "refused": False})
            return patch.model_copy(update={"changes": patch.changes[:MAX_CHANGES]})
    return Patch()


@dataclass(slots=True)
class MemoryModel:
    """Asks a language model for patches, and counts the calls."""

    model: LanguageModel
    calls: int = 0

    async def ask(self, request: ModelRequest) -> Patch:
        """A refusal gives an empty patch, like any unusable reply. An outage propagates."""
        self.calls += 1
        try:
            return read_patch(await self.model.complete(request))
        except ModelRefusedError as error:
            return Patch(refused=isinstance(error, ContentRefusedError))

    async def find_refused(self, texts: Iterable[str], turns: Sequence[Turn]) -> set[str]:
        """The secrets of the `turns` are left out of what is sent."""
        return await find_refused(self.model, texts, secrets_in(turns))

    @property
    def is_small(self) -> bool:
        return bool(getattr(self.model, "is_small", False))
