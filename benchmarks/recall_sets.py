"""The public sets that recall is measured on, and what counts as showing a passage.

The data folder holds these files. docs/figures.md#recall credits their makers.

    locomo10.json                       snap-research/LoCoMo
    beam/{1,6,11,16}/                   chat.json and probing_questions.json, from mohammadtavakoli78/BEAM (100K tokens)
    xquad.en.json, xquad.ru.json        google-deepmind/xquad
    lives.json                          users made from xiaowu0162/LongMemEval and amazon-science/PrefEval
    weeks.json                          geniesinc/Memora
    recorded/USER.jsonl                 the statements that a model drew from those users, without seeing the questions
"""

import json
import re
import statistics
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

LONG_PASSAGE_WORDS = 60
ENOUGH_WORDS = 40


@dataclass
class Question:
    user: str
    query: str
    gold: list[str]
    kind: str
    at: str = ""  # when it is asked, if not with the last turn
    answer: str = ""


@dataclass
class Corpus:
    turns: list[dict[str, str]] = field(default_factory=list)
    questions: list[Question] = field(default_factory=list)
    recordings: dict[str, list[Any]] = field(default_factory=dict)  # by user: the statements that a model drew

    def say(self, user: str, text: str, at: datetime, role: str = "user", **extra: str) -> None:
        self.turns.append({"user": user, "role": role, "text": text, "at": at.isoformat(), **extra})

    def ask(self, user: str, query: str, gold: Iterable[str], kind: str) -> None:
        if passages := [text for text in gold if words(text)]:
            self.questions.append(Question(user, query, passages, kind))


def read(path: Path) -> Any:
    return json.loads(path.read_text(encoding="utf-8"))


def locomo(samples: list[Any]) -> Corpus:
    """Categories 1 to 4; category 5 has no answer in the conversation."""
    kinds = {1: "multi-hop", 2: "temporal", 3: "open", 4: "single-hop"}
    corpus = Corpus()
    for sample in samples:
        user, talk, texts = sample["sample_id"], sample["conversation"], {}
        for name in (key for key in talk if re.fullmatch(r"session_\d+", key)):
            start = datetime.strptime(talk[f"{name}_date_time"], "%I:%M %p on %d %B, %Y").replace(tzinfo=UTC)
            for n, turn in enumerate(talk[name]):
                texts[turn["dia_id"]] = turn["text"]
                photo = f" [photo: {turn['blip_caption']}]" if turn.get("blip_caption") else ""
                at = start + timedelta(seconds=30 * n)
                corpus.say(user, turn["text"] + photo, at, speaker=turn["speaker"])
        for qa in (qa for qa in sample["qa"] if qa["category"] in kinds):
            ids = sorted(set(re.findall(r"D\d+:\d+", " ".join(qa["evidence"]))) & set(texts))
            corpus.ask(user, qa["question"], (texts[i] for i in ids), kinds[qa["category"]])
    return corpus


def numbers(value: Any) -> list[int]:
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list):
        return [n for item in value for n in numbers(item)]
    return [value] if isinstance(value, int) else []


def beam(chats: dict[str, tuple[Any, Any]]) -> Corpus:
    """Leaves out the kinds whose evidence is the whole chat, or nothing."""
    skipped = {"abstention", "summarization", "event_ordering"}
    corpus = Corpus()
    for name, (batches, probes) in chats.items():
        user, texts, at = f"beam-{name}", {}, datetime(2024, 1, 1, tzinfo=UTC)
        for message in (m for batch in batches for turn in batch["turns"] for m in turn):
            at += timedelta(minutes=1)
            if anchor := message.get("time_anchor"):
                at = datetime.strptime(anchor, "%B-%d-%Y").replace(tzinfo=UTC)
            texts[message["id"]] = re.sub(r"\s*->->.*$", "", message["content"])
            corpus.say(user, texts[message["id"]], at, message["role"])
        for kind in sorted(set(probes) - skipped):
            for probe in probes[kind]:
                ids = sorted(set(numbers(probe.get("source_chat_ids"))) & set(texts))
                corpus.ask(user, probe["question"], (texts[i] for i in ids), kind)
    return corpus


def xquad(told: Any, asked: Any) -> Corpus:
    """Paragraphs are told as messages; the gold passage is the words around the answer."""
    corpus, at = Corpus(), datetime(2024, 1, 1, tzinfo=UTC)
    queries = {q["id"]: q["question"] for a in asked["data"] for p in a["paragraphs"] for q in p["qas"]}
    for paragraph in (p for article in told["data"] for p in article["paragraphs"]):
        at += timedelta(hours=7)
        text = paragraph["context"]
        corpus.say("xquad", text, at)
        for qa in paragraph["qas"][:2]:
            start = qa["answers"][0]["answer_start"]
            sentence = next(m for m in re.finditer(r".+?(?:[.!?]\s+|$)", text, re.S) if m.end() > start)
            before = len(words(text[sentence.start() : start]))
            around = words(sentence.group())[max(0, before - 4) : before + 6]
            corpus.ask("xquad", queries[qa["id"]], [" ".join(around)], "all")
    return corpus


def recorded(data: Path, name: str, users: slice) -> Corpus:
    """Some of the users whose consolidation was recorded."""
    whole, paths = read(data / f"{name}.json"), {path.stem: path for path in (data / "recorded").glob("*.jsonl")}
    chosen = sorted(paths.keys() & {turn["user"] for turn in whole["turns"]})[users]
    return Corpus(
        [turn for turn in whole["turns"] if turn["user"] in chosen],
        [Question(**question) for question in whole["questions"] if question["user"] in chosen],
        {user: list(map(json.loads, paths[user].read_text("utf-8").splitlines())) for user in chosen},
    )


def unrecorded(data: Path, name: str) -> Corpus:
    """The other users, whose turns are not consolidated."""
    whole, known = read(data / f"{name}.json"), {path.stem for path in (data / "recorded").glob("*.jsonl")}
    return Corpus(
        [turn for turn in whole["turns"] if turn["user"] not in known],
        [Question(**question) for question in whole["questions"] if question["user"] not in known],
    )


def with_documents(data: Path) -> Corpus:
    """XQuAD's English paragraphs as a document's pages, in a consolidated memory. Every other question is kept."""
    english, corpus = read(data / "xquad.en.json"), recorded(data, "lives", slice(1))
    pages, user, at = xquad(english, english), corpus.turns[-1]["user"], corpus.turns[-1]["at"]
    corpus.turns += [page | {"user": user, "at": at, "kind": "document"} for page in pages.turns]
    corpus.questions = [replace(question, user=user) for question in pages.questions[::2]]
    return corpus


SETS: dict[str, Callable[[Path], Corpus]] = {
    "locomo": lambda data: locomo(read(data / "locomo10.json")),
    "locomo-tune": lambda data: locomo(read(data / "locomo10.json")[:5]),
    "locomo-test": lambda data: locomo(read(data / "locomo10.json")[5:]),
    "beam": lambda data: beam(
        {d.name: (read(d / "chat.json"), read(d / "probing_questions.json")) for d in sorted((data / "beam").iterdir())}
    ),
    "xquad-ru": lambda data: xquad(read(data / "xquad.ru.json"), read(data / "xquad.ru.json")),
    "xquad-en-asked-in-ru": lambda data: xquad(read(data / "xquad.en.json"), read(data / "xquad.ru.json")),
    "lives-tune": lambda data: recorded(data, "lives", slice(4)),
    "lives-test": lambda data: recorded(data, "lives", slice(4, None)),
    "lives-imported": lambda data: unrecorded(data, "lives"),
    "lives-with-documents": with_documents,
    "weeks-tune": lambda data: recorded(data, "weeks", slice(2)),
    "weeks-test": lambda data: recorded(data, "weeks", slice(2, None)),
}


def words(text: str) -> list[str]:
    return re.findall(r"\w+", text.casefold())


def shows(recalled: str, passage: str) -> bool:
    """`recalled` is a text's words, joined and flanked by single spaces."""
    gold = words(passage)
    size = len(gold) if len(gold) <= LONG_PASSAGE_WORDS else ENOUGH_WORDS
    return any(f" {' '.join(gold[i : i + size])} " in recalled for i in range(len(gold) - size + 1))


def flanked(text: str) -> str:
    return f" {' '.join(words(text))} "


def evidence_recall(block: str, question: Question) -> float:
    """The share of the question's gold passages that the block shows."""
    recalled = flanked(block)
    return statistics.fmean(shows(recalled, passage) for passage in question.gold)
