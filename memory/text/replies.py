"""Reads a model's reply: takes out its reasoning and its chat template's tokens, and finds the JSON in it."""

import json
from collections.abc import Iterator
from dataclasses import dataclass

from pydantic_core import from_json

from memory.text.marks import Marks, Match, pattern

MOST_BROKEN_OBJECTS = 20  # each is read to the text's end, so more would take quadratic time

_NAME = r"(?i:(?:\w{1,8}:)?(?:think(?:ing)?|thoughts?|reasoning|scratchpad))"
_OPENS = (
    rf"<{_NAME}(?: \w+=[^<>\n]*)?>|\[THINK\]|◁think▷|<\|(?:begin_of_thought|START_THINKING)\|>"
    r"|<\|channel>thought|(?:<\|start\|>assistant)?<\|channel\|>(?:analysis|commentary)<\|message\|>"
)
_CLOSES = rf"</{_NAME}>|\[/THINK\]|◁/think▷|<\|(?:end_of_thought|END_THINKING)\|>|<channel\|>"
_ANSWER = r"<(?:final|answer)>|(?:<\|start\|>assistant)?<\|channel\|>final<\|message\|>"
_TOKEN = r"<[|｜](?:im_|eo[mt]|end|return|(?:START|END)_RESPONSE|begin_of_solution)[\w▁]*[|｜]>|<end_of_turn>|<turn\|>"
_NOT_JUST_NAMED = r"(?!(?<= )<\w+> (?!.*</(?:final|answer)>))"
# Thoughts that are never closed end where the answer is opened.
_THOUGHT = rf"(?:{_OPENS})(?:.*?(?:{_CLOSES})|.*?(?:<\|end\|>|(?={_ANSWER}){_NOT_JUST_NAMED})|(?P<unclosed>.*))"

_LEADING = pattern(rf"(?:\s*(?:{_THOUGHT}))+")
# Some chat templates open the tag themselves, and only its end is in the text.
_UNOPENED = pattern(rf"(?!\s*\{{)(?:(?!{_OPENS}|```).)*?(?:(?<![ `\"])(?:{_CLOSES})|(?:{_CLOSES})[ \t]*\n)")
_LATER = Marks(rf"{Marks.BETWEEN_SENTENCES}{_THOUGHT}\s*")
_WRAPPING = pattern(rf"\A(?:\s*(?:{_ANSWER}|{_TOKEN}))+|(?:(?:</(?:final|answer)>|{_TOKEN})\s*)+\Z")
_ANY_MARK = Marks(rf"{_OPENS}|{_CLOSES}|{_ANSWER}|{_TOKEN}|</(?:final|answer)>")
_CLOSING = pattern(_CLOSES)
_SIGN = pattern(r"[<◁\[]")  # most answers have none, and are spared the rest
_OBJECT_START = pattern(r'\{\s*["}]')


@dataclass(frozen=True, slots=True)
class JsonObject:
    fields: dict[str, object]
    whole: bool  # false if it was cut off or broken; a string that was cut off is then left out


def without_reasoning(text: str, *, finished: bool = False, prose: bool = True) -> str:
    """Remove the model's thoughts. It takes all the text so far, so a stream may be cut anywhere.

    What is not `prose`, such as JSON that quotes a user, loses only the thoughts before it.
    """

    def later(thought: Match) -> str:
        is_only_named = finished and (thought["unclosed"] or "").startswith(" ")
        return thought[0] if is_only_named else ""

    if not _SIGN.search(text):
        return text.lstrip()
    if not finished:
        text = _ANY_MARK.before_unfinished(text)
    if thought := _LEADING.match(text) or (_CLOSING.search(text) and _UNOPENED.match(text)):
        text = text[thought.end() :]
    if prose:
        text = _LATER.replace(text, later)
    return _WRAPPING.sub("", text).lstrip()


def json_objects(text: str) -> Iterator[JsonObject]:
    """The JSON objects that stand in a text, among prose or in code fences, in order."""
    position = broken = 0
    while broken < MOST_BROKEN_OBJECTS and (brace := _OBJECT_START.search(text, position)):
        try:
            fields, position = json.JSONDecoder(strict=False).raw_decode(text, brace.start())
        except (ValueError, RecursionError):
            position, broken = brace.start() + 1, broken + 1
            yield JsonObject(_readable_part(text[brace.start() :]), whole=False)
        else:
            yield JsonObject(fields, whole=True)


def json_answers(reply: str) -> Iterator[JsonObject]:
    """The objects that may be the answer to a request for JSON. A model may wrap it, as in {"result": {…}}."""
    for found in json_objects(without_reasoning(reply, finished=True, prose=False)):
        yield found
        yield from (JsonObject(inner, found.whole) for inner in found.fields.values() if isinstance(inner, dict))


def _readable_part(text: str) -> dict[str, object]:
    try:
        fields: dict[str, object] = from_json(text.encode(errors="replace"), allow_partial=True)
    except ValueError:
        return {}
    return fields
