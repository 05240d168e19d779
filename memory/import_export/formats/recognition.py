"""Tells what an export is from its content, or says why it cannot be read."""

import re
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

from memory.errors import InputError
from memory.import_export.history import storable
from memory.import_export.source import DamagedError, Source, Unpacker


class Format(StrEnum):
    MNEMOGRAM = "Mnemogram export"
    CHATGPT = "ChatGPT export"
    CLAUDE = "Claude export"
    TELEGRAM = "Telegram export"
    LINES = "JSON Lines"
    NOTES = "Markdown notes"


@dataclass(frozen=True, slots=True)
class Export:
    format: Format
    sources: Sequence[Source]
    left_out: tuple[str, ...] = ()  # a sentence for each export of another format that lies beside it


# A file is of the first format for which its head has all the keys of one signature.
_SIGNATURES = {
    Format.MNEMOGRAM: ("mnemogram exported_at",),
    Format.CHATGPT: ("mapping parent message", "mapping create_time"),
    Format.CLAUDE: ("chat_messages", "conversations_memory", "account_uuid memory_files", "project_memories"),
    Format.TELEGRAM: (
        "messages date from_id",
        "messages date actor_id",
        "messages date_unixtime",
        "about personal_information",
        "about contacts list",
        "about chats list",
    ),
}
_KEY = re.compile(r'"(\w+)"\s*:')  # inside a string the quotes are escaped, so text cannot match
# Files that come with an export, and hold none. Each says what it is, and which export may lie deeper.
_COMPANION_FILES = {
    r'\A<.*class="page_wrap"': (
        "Telegram's HTML export. In Telegram Desktop, export again with the format set to JSON",
        None,
    ),
    r"\A<.*(ChatGPT Data Export|var jsonData\s*=)": (
        "ChatGPT's HTML page. Import the zip it came in, or conversations.json",
        Format.CHATGPT,
    ),
    r'\A\{(?=.*"data_files"\s*:).*"export_url"\s*:': (
        "Claude's list of downloads, and holds no conversations itself. Open each export_url in it with the browser "
        "in which you use Claude, and import the zips that you get: one by one, or together in a folder",
        Format.CLAUDE,
    ),
}
_WANTED = (
    "Import a ChatGPT or Claude export (Settings, Export data), a Telegram Desktop export in JSON, a Mnemogram export, "
    'a folder of Markdown notes, or JSON Lines such as {"role": "user", "text": "Hello"}.'
)


def is_export(path: Path, *, scratch: Path | None = None) -> bool:
    """Whether a file is meant as a history, so that `import_file` reads it or explains how to get one that it can."""
    try:
        with ExitStack() as stack:
            unpacker = Unpacker(stack, scratch)
            return any(
                faults or any(_format_of(source) or _companion_advice(source) for source in level)
                for level, faults in _levels(unpacker.sources(path), unpacker, path.is_dir())
            )
    except InputError as error:
        return path.suffix.lower() == ".zip" or (path.is_file() and not isinstance(error, DamagedError))


def identify(path: Path, stack: ExitStack, scratch: Path | None = None) -> Export:
    """The export nearest the top. What lies deeper are its attachments, which may be anyone's exports."""
    unpacker = Unpacker(stack, scratch)
    sources = unpacker.sources(path)
    wanted: Sequence[Format] = tuple(Format)
    refusals: list[InputError] = []
    for level, faults in _levels(sources, unpacker, path.is_dir()):
        refusals += faults
        known = [(source, _format_of(source)) for source in level]
        found = {each: [source for source, kind in known if kind is each] for each in wanted}
        if formats := [each for each in wanted if found[each]]:
            best, *others = formats
            if faults and any(zipped.parts for source in found[best] for zipped in source.zips):
                raise faults[0]  # it may be another part of the same export
            left_out = (f"Left out: {storable(str(found[each][0].path))} ({each}). Import it alone." for each in others)
            return Export(best, found[best], tuple(left_out))
        if companion := next(filter(None, map(_companion_advice, level)), None):
            advice, deeper = companion
            refusals.append(InputError(f"{path.name} {'is' if len(sources) == 1 else 'holds'} {advice}."))
            wanted = [deeper] if deeper else []
        elif Format.NOTES in wanted and path.is_dir() and any(map(_is_note, level)):
            return Export(Format.NOTES, ())
    if refusals:
        raise min(refusals, key=lambda refusal: not isinstance(refusal, DamagedError))
    if len(sources) == 1 and _may_be_lines(sources[0]):
        return Export(Format.LINES, sources)  # its reader will name the faulty line
    raise InputError(f"{path.resolve().name} {_describe(path, sources)}. {_WANTED}")


def _levels(
    sources: Sequence[Source], unpacker: Unpacker, is_folder: bool
) -> Iterator[tuple[list[Source], list[InputError]]]:
    """From the top down, each with the faults of its zips. A zip is a folder that is opened when it is reached."""
    left, zips = list(sources), list[Source]()
    while left or zips:
        faults = []
        for packed in zips:
            try:
                left += unpacker.inside(packed)
            except InputError as error:
                faults.append(error)
        depth = min(map(_depth, left), default=0)
        level = sorted((source for source in left if _depth(source) == depth), key=lambda source: source.path)
        left = [source for source in left if _depth(source) != depth]
        zips = [source for source in level if source.is_zip and (is_folder or source.zips)]
        yield [source for source in level if source not in zips], faults


def _depth(source: Source) -> int:
    return sum(part != "memories" for part in source.path.parts)  # Claude keeps those in a folder of their own


def _format_of(source: Source) -> Format | None:
    if source.path.suffix.lower() == ".md" or not (head := source.head.lstrip()).startswith(("[", "{")):
        return None
    keys = set(_KEY.findall(head))
    for candidate, signatures in _SIGNATURES.items():
        if any(keys.issuperset(signature.split()) for signature in signatures):
            return candidate
    first_line = head.partition("\n")[0]
    return Format.LINES if head[0] == "{" and {"role", "text"} <= set(_KEY.findall(first_line)) else None


def _companion_advice(source: Source) -> tuple[str, Format | None] | None:
    if source.path.suffix.lower() == ".md":
        return None
    head = source.head.lstrip()
    return next((sign for mark, sign in _COMPANION_FILES.items() if re.search(mark, head, re.DOTALL)), None)


def _is_note(source: Source) -> bool:
    return source.path.suffix.lower() == ".md" and not source.zips


def _may_be_lines(source: Source) -> bool:
    head = source.head.strip()
    if not head or head[0] in "[<":
        return False
    return source.path.suffix.lower() in (".jsonl", ".ndjson") or bool(re.search(r'^\{.*"role"', head, re.MULTILINE))


def _describe(path: Path, sources: Sequence[Source]) -> str:
    if [source.path.name for source in sources] != [path.name]:
        return "holds no export" + (" and no notes" if path.is_dir() else "; if it holds notes, unpack it first")
    head = sources[0].head.strip()
    if head in ("", "[]"):
        return "is empty"
    kinds = {"<": "is a web page", "{": "is JSON of an unknown shape", "[": "is a JSON list of an unknown shape"}
    return kinds.get(head[0], "is not a history")
