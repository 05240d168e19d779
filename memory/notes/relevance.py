"""Chooses the notes that a message is about, and writes them out whole for a prompt."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import tzinfo

import numpy as np

from memory.errors import EmbedderError
from memory.index.calibration import calibrate
from memory.notes.notes import Note
from memory.protocols import Embedder, Matrix, Vector
from memory.records import SITTING_GAP, Hit, Query, Recalled, Shown
from memory.text.fencing import fence
from memory.text.matching import Wording, wording
from memory.text.splitting import opening
from memory.text.tokens import clip, count_tokens

log = logging.getLogger(__name__)

# Ways to ask for a text without naming it. A multilingual embedder carries them into other languages.
UNNAMED = (
    *("Show me the current draft", "Show me the latest version", "Where is the draft?", "Send me the final text"),
    *("Let's go on with the draft", "What does the text look like now?", "Show me my note", "Read me what we wrote"),
)
# Such a request must be about as near to one of those as to any of these.
OTHER_REQUESTS = (
    *("Show me my reminders", "Show me my shopping list", "Show me the weather", "Show me my expenses"),
    *("Send me a joke", "Show me a picture", "What is the latest version of this program?", "What is the latest news?"),
)
# "Show me the current draft" stood at 0.55 or more in 15 languages.
ASKS_UNNAMED = 0.5
LEEWAY = 0.05
# To a note's title with its first words, requests for it stood at 0.47 or more, and other messages at 0.40 or less.
LIKE_OPENING = 0.43
# A title alone is so short that anything may resemble it, so it counts only where the message all but repeats it.
LIKE_TITLE = 0.75
OPENING_CHARS = 200
MESSAGE_CHARS = 600
MOST_SHOWN = 3
NEARLY_AS_WELL = 0.1
# A note stays in view for so many turns after it was saved, since "make it shorter" names nothing.
IN_WORK_TURNS = 8
LEAST_ROOM = 100  # tokens
CUT = "\n[This is only its start. read_topic with the title gives all of it.]"


@dataclass(frozen=True, slots=True)
class _Likeness:
    to_notes: Sequence[float]
    asks_unnamed: bool = False


class NoteFinder:
    def __init__(self, embedder: Embedder) -> None:
        self._embedder = embedder
        self._vectors: dict[str, Vector] = {}  # of the texts that were last compared

    async def choose(self, notes: Sequence[Note], query: Query) -> list[Note]:
        """The likeliest first. `notes` has the last saved first."""
        if not notes or not query.text.strip():
            return []
        message = query.text[:MESSAGE_CHARS]
        likeness, said = await self._likeness(notes, message), wording(message)
        scores = {}
        for note, score in zip(notes, likeness.to_notes, strict=True):
            title = wording(note.title)
            has_title = said.covers(title, share=1)
            if has_title:
                scores[note] = 1 + score
            elif _has_start_of(note.title, said):
                scores[note] = max(score, LIKE_OPENING)
            elif score >= LIKE_OPENING or (likeness.asks_unnamed and said.covers(title, share=0)):
                scores[note] = score
        bar = max(scores.values(), default=0) - NEARLY_AS_WELL
        chosen = sorted((note for note in scores if scores[note] >= bar), key=scores.__getitem__, reverse=True)
        chosen += [note for note in notes[:1] if _is_in_work(note, query)]
        if likeness.asks_unnamed:
            # A draft is what has been revised. A recipe that was saved once, though later, is the second guess.
            revised = [note for note in notes if len(note.versions) > 1]
            chosen += [*revised[:1], notes[0]]
        return list(dict.fromkeys(chosen))[:MOST_SHOWN]

    async def _likeness(self, notes: Sequence[Note], message: str) -> _Likeness:
        titles = [note.title for note in notes]
        openings = [f"{note.title}: {opening(note.text[:MESSAGE_CHARS], OPENING_CHARS)}" for note in notes]
        try:
            calibration = await calibrate(self._embedder, ())
            vector = await self._embedder.embed_query(message)
            vectors = await self._embed([*titles, *openings, *UNNAMED, *OTHER_REQUESTS])
        except EmbedderError as error:
            log.warning("Notes are found by their titles' words alone: %s", error)
            return _Likeness([0] * len(notes))
        if calibration.is_small_talk(vector):
            return _Likeness([0] * len(notes))
        ends = np.cumsum([len(titles), len(openings), len(UNNAMED)])
        to_titles, to_openings, to_unnamed, to_others = np.split(calibration.likeness(vectors, vector), ends)
        to_notes = np.where(to_titles >= LIKE_TITLE, np.maximum(to_titles, to_openings), to_openings)
        return _Likeness(to_notes.tolist(), bool(to_unnamed.max() >= max(ASKS_UNNAMED, to_others.max() - LEEWAY)))

    async def _embed(self, texts: Sequence[str]) -> Matrix:
        vectors = {text: self._vectors[text] for text in texts if text in self._vectors}
        if new := [text for text in texts if text not in vectors]:
            vectors.update(zip(new, await self._embedder.embed_passages(new), strict=True))
        self._vectors = vectors
        return np.array([vectors[text] for text in texts])


def _has_start_of(title: str, said: Wording) -> bool:
    """Whether half of the title was said, with its first word: "the speech" names "Speech for Mum", and "Mum" not."""
    first = next((word for word in map(wording, title.split()) if word.words), None)
    return first is not None and said.covers(first) and said.covers(wording(title))


def _is_in_work(note: Note, query: Query) -> bool:
    """It was saved a moment ago, in answer to one of the last turns."""
    asked, in_view = note.latest.shown.turns, query.known.turns
    if not asked or query.at - note.latest.at > SITTING_GAP:
        return False
    return max(asked) in sorted(in_view)[-IN_WORK_TURNS:]


def written_out(note: Note, zone: tzinfo) -> str:
    saved = note.latest.at.astimezone(zone)
    return f'Note "{note.title}" as it stands (version {len(note.versions)}, saved {saved:%Y-%m-%d}):\n{note.text}'


def block_of(notes: Sequence[Note], query: Query, room: int) -> Recalled:
    """The first note may take all the `room`, and the others what is left of the query's budget."""
    if not notes or room < LEAST_ROOM:
        return Recalled()
    first, *others = notes
    text, shown = fence(written_out(first, query.zone)), [first.latest]
    if count_tokens(text) > room:
        text = fence(clip(written_out(first, query.zone), room - count_tokens(fence(CUT)) - 1) + CUT)
    for note in others:
        whole = f"{text}\n{fence(written_out(note, query.zone))}"
        named = f"""{text}\n{fence(f'Also the note "{note.title}", which read_topic gives.')}"""
        if count_tokens(whole) <= query.tokens:
            text = whole
            shown.append(note.latest)
        elif count_tokens(named) <= room:
            text = named
    hits = tuple(Hit(source=version, text=version.text, score=0) for version in shown)
    return Recalled(text=text, tokens=count_tokens(text), shown=Shown.of(shown), hits=hits)
