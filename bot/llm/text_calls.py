"""Tool calls that a model wrote into its text, because its server did not take them out."""

import json
from functools import lru_cache
from itertools import takewhile
from uuid import uuid4

import regex

from bot.llm.messages import ToolCall
from memory import Marks, json_objects

_TAG = r"(?:\w{1,12}:)?(?:tool_?calls?|function_?calls?|tool_use|tool_code|invoke|function)"
_ATTRIBUTES = r"(?:(?: \w+)?=[^<>\n]*)?"
# A tag counts if a name or data follows it. A token always does, and has no end that can be relied on.
_TAGGED = rf"<(?P<tag>{_TAG}){_ATTRIBUTES}>(?=\s*(?:[<{{\[]|[\w.]+\s*[<{{(\n]|\Z))"
_TOKENS = (
    r"<[|｜]+(?:DSML|tool[_▁]call|python_tag|START_ACTION)|\[TOOL_(?:CALLS?|REQUEST)\]|```tool_(?:code|call)"
    r"|(?:<\|start\|>assistant)?<\|channel\|>\w+ to="
)
_JSON_START = (
    r'(?:```(?:json)?\s*)?\[?\s*\{\s*(?:"(?:type|id)":\s*"\w+",\s*)*(?:"function":\s*\{\s*)?"(?:name|tool)":\s*"'
)
_BALANCED = r'(?P<nest>[\[{(](?:"(?:\\.|[^"\\])*+"|[^\[\]{}()"]|(?&nest))*+[\]})])'
_PARAMETER = regex.compile(
    r'(?:parameter(?:=| name=")|<arg_key>)(\w+)[^>]*>(?:\s*<arg_value>)?\s*(.*?)\s*</', regex.DOTALL
)
_SIGN = regex.compile(r"[<\[{(`_]")


def split_calls(text: str, tools: tuple[str, ...], *, finished: bool) -> tuple[str, list[str]]:
    """The text for the reader, and what was written as calls. `tools` are the names of those on offer."""
    written: list[str] = []

    def take(call: regex.Match[str]) -> str:
        written.append(call[0])
        return ""

    if not _SIGN.search(text):
        return text, written
    starts, calls = _patterns(tools)
    text = calls.replace(text, take)
    return (text if finished else starts.before_unfinished(text)).lstrip(), written


def read_calls(written: str, tools: tuple[str, ...]) -> list[ToolCall]:
    """One that cannot be read keeps its text for arguments, so the model is told of the fault and asked again."""
    objects = [each.fields for each in takewhile(lambda each: each.whole, json_objects(written))]
    named = [call for each in objects if (call := _as_call(each))]
    if not named:
        name = next((word for word in regex.findall(r"\w+", written) if word in tools), "unknown_tool")
        arguments = dict(_PARAMETER.findall(written)) or (objects[0] if objects else written)
        named = [(name, arguments)]
    return [
        ToolCall(uuid4().hex[:9], name, given if isinstance(given, str) else json.dumps(given))  # Mistral wants nine
        for name, given in named
    ]


@lru_cache(maxsize=16)
def _patterns(tools: tuple[str, ...]) -> tuple[Marks, Marks]:
    """For how a call starts, and for all of it. Without a tag, it takes an offered tool's name at a line's start."""
    name = "|".join(map(regex.escape, tools)) or "(?!)"
    as_json = rf'^{_JSON_START}(?:{name})"|\A(?!`){_JSON_START}\w+",\s*"arguments"'
    as_code = rf"^\[?(?:(?:call|functions|declaration|default_api)[:.])*(?:{name})[({{]"
    whole = rf"(?={as_json}|{as_code})(?:```\w*\s*)?[\w:.]*(?:{_BALANCED}(?:\s*```$)?|.*)"
    starts = Marks(rf"<{_TAG}{_ATTRIBUTES}>\s*[\w.]*[<{{(\n]|{_TOKENS}|{as_json}|{as_code}")
    return starts, Marks(rf"{_TAGGED}.*?(?:</(?P=tag)>|\Z)|(?:{_TOKENS}).*|{whole}")


def _as_call(fields: dict[str, object]) -> tuple[str, object] | None:
    inner = fields.get("function")
    fields = inner if isinstance(inner, dict) else fields
    for key in ("arguments", "parameters", "args", "input"):
        if key in fields:
            return str(fields.get("name") or fields.get("tool")), fields[key]
    return None
