"""Turns Telegram's JSON into aiogram's models, as far as it fits them.

Telegram adds and changes kinds of content every few months, and aiogram rejects a whole update for one field that it
does not expect. Here such a field is renamed, so that aiogram keeps it as plain JSON and validates the rest.
"""

from collections.abc import Sequence
from typing import Any

from aiogram.types import TelegramObject, Update
from pydantic import BaseModel, ValidationError

UNDECODED = "undecoded_"  # put before the name of a field that is kept as plain JSON

JsonPath = list[str | int]


class UndecodableError(Exception):
    """Too little fits the model to be of use. pydantic's own exception is not passed on, since it holds the message."""


def decode_update(raw: dict[str, Any]) -> Update:
    update = Update.model_validate(fit_to_model(Update, raw))
    if any(name.startswith(UNDECODED) for name in update.model_extra or {}):
        raise UndecodableError
    return update


def undecoded(owner: TelegramObject, field: str) -> Any:
    """The JSON of a field that did not fit its model, or None."""
    return (owner.model_extra or {}).get(UNDECODED + field)


def fit_to_model(model: type[BaseModel], raw: Any) -> Any:
    """A copy of `raw` that the model accepts. The smallest part that it rejects is set aside, until none is left."""
    data = _with_rich_messages_undecoded(raw)
    while True:
        try:
            model.model_validate(data)
        except ValidationError as error:
            deepest = max((_path_in(data, fault["loc"]) for fault in error.errors()), key=len)
            if not deepest:
                raise UndecodableError from None
            _set_aside(data, deepest)
        else:
            return data


def _with_rich_messages_undecoded(node: Any) -> Any:
    """Their kinds of block change most often, and their words are read from the JSON in any case."""
    if isinstance(node, list):
        return [_with_rich_messages_undecoded(item) for item in node]
    if not isinstance(node, dict):
        return node
    copy = {name: _with_rich_messages_undecoded(value) for name, value in node.items()}
    if "rich_message" in copy:
        _set_aside(copy, ["rich_message"])
    return copy


def _path_in(data: Any, location: Sequence[str | int]) -> JsonPath:
    """The steps of an error's location that exist in the data. The others name a missing field, or a union's member."""
    path: JsonPath = []
    for step in location:
        is_field = isinstance(data, dict) and step in data
        is_item = isinstance(data, list) and isinstance(step, int)
        if is_field or is_item:
            path.append(step)
            data = data[step]
    return path


def _set_aside(data: Any, path: JsonPath) -> None:
    """Renames a field, or drops an item of a list."""
    *parents, last = path
    for step in parents:
        data = data[step]
    value = data.pop(last)
    if isinstance(last, str):
        data[UNDECODED + last] = value
