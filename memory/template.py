"""An owner's list of what to learn about each person, and what never to record."""

import re
import tomllib
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field as Declared, StringConstraints, ValidationError

from memory.errors import InputError
from memory.records import Entry

_Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=300)]
_Name = Annotated[str, StringConstraints(pattern=r"^[\p{Ll}\p{Lo}\d_]{1,40}$")]


class Field(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", strict=True)

    label: _Text | None = None
    meaning: _Text | None = None
    is_list: bool = Declared(default=False, alias="list")  # each item has a key of its own: `field_item`


class Topic(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    label: _Text | None = None
    fields: dict[_Name, Field] = {}


class Template(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    never: tuple[_Text, ...] = ()
    topics: dict[_Name, Topic] = {}

    def __hash__(self) -> int:
        return hash(self.model_dump_json())

    def unknown(self, entries: Iterable[Entry]) -> list[str]:
        """The fields that no entry fills yet, as `topic.field`."""
        filled = {(entry.topic, self._field_name(entry.topic, entry.key)) for entry in entries if not entry.subject}
        fields = ((topic, name) for topic in self.topics for name in self.topics[topic].fields)
        return [f"{topic}.{name}" for topic, name in fields if (topic, name) not in filled]

    def label(self, topic: str, key: str | None = None) -> str:
        """What a person reads. A topic or a key that the template does not know stands for itself."""
        if key is None:
            return (self.topics[topic].label if topic in self.topics else None) or topic
        name = self._field_name(topic, key)
        if name is None or not (label := self.topics[topic].fields[name].label):
            return key
        return f"{label}: {key[len(name) + 1 :].replace('_', ' ')}" if key != name else label

    def is_list(self, topic: str, key: str) -> bool:
        name = self._field_name(topic, key)
        return name is not None and self.topics[topic].fields[name].is_list

    def _field_name(self, topic: str, key: str) -> str | None:
        fields = self.topics[topic].fields if topic in self.topics else {}
        lists = (name for name, field in fields.items() if field.is_list and key.startswith(f"{name}_"))
        return key if key in fields else max(lists, key=len, default=None)


def load_template(path: Path) -> Template:
    try:
        text = path.read_text(encoding="utf-8-sig")
        return Template.model_validate(tomllib.loads(text))
    except OSError as error:
        raise InputError(f"Cannot read the profile template {path}: {error.strerror}.") from error
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise InputError(f"{path}, line {line}: this is not UTF-8. Save the file as UTF-8.") from error
    except tomllib.TOMLDecodeError as error:
        place = re.search(r" \(at (?:line (\d+), column \d+|end of document)\)", str(error))
        line = int(place[1]) if place and place[1] else len(text.splitlines())
        raise InputError(f"{path}, line {line}: {str(error).replace(place[0], '') if place else error}.") from error
    except ValidationError as error:
        mistake = error.errors()[0]
        where = [part for part in mistake["loc"] if isinstance(part, str) and part != "[key]"]
        cause = _CAUSES.get(mistake["type"], mistake["msg"])
        raise InputError(f"{path}, line {_line_of(where, text)}: {'.'.join(where)}: {cause}.") from error


_CAUSES = {
    "extra_forbidden": "there is no such setting. A template has never and topics; a topic has label and fields; "
    "a field has label, meaning and list",
    "string_pattern_mismatch": "a name is made of small letters, digits and underscores",
    "model_type": 'a table is expected, such as { label = "Budget" }',
}


def _line_of(where: list[str], text: str) -> int:
    """tomllib keeps no positions, so this reads ever more of the file, until the setting is in it."""
    lines = text.splitlines()
    start = 1
    for end in range(1, len(lines) + 1):
        try:
            table: object = tomllib.loads("\n".join(lines[:end]))
        except tomllib.TOMLDecodeError:
            continue  # inside a value of several lines
        for name in where:
            table = table.get(name) if isinstance(table, dict) else None
        if table is not None:
            break
        start = end + 1
    return start
