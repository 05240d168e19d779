"""Puts any embedder's cosines on one scale, so that "similar" means the same whichever model the owner chose."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from memory.protocols import Embedder, Matrix, Vector

# Their mean cosine is what "nothing in common" measures: near 0 for some models, 0.75 for others.
UNRELATED = (
    "The train to the coast leaves at nine.",
    "Knead the dough until it is smooth.",
    "My knee hurts after running.",
    "The function returns a list of strings.",
    "Interest rates rose again last quarter.",
    "Her brother plays the violin.",
)
# A multilingual embedder carries these into other languages.
SMALL_TALK = (
    *("Thanks!", "Thank you very much", "Great, thanks a lot", "ok", "Okay, got it", "Yes", "No", "Cool!", "haha"),
    *("Hi", "Hello!", "Good morning", "How are you?", "Bye", "See you later", "Good night", "Sounds good", "Sorry"),
    *("thanks", "thx", "спасибо", "gracias", "谢谢"),
)
# Thanks and greetings in six languages stood at 0.78 or more; lone names and short questions at 0.68 or less.
SMALL_TALK_LIKENESS = 0.75
# The way from the second of each pair to the first is what asking for the very words adds to a question.
QUOTING = (
    ("What exactly did I say about the trip? Quote my words.", "What do you know about my trip?"),
    ("What were my exact words about the car?", "What was wrong with the car?"),
    ("Repeat word for word what I wrote about my job.", "Tell me about my job."),
    ("How did I phrase it, verbatim, when I mentioned the doctor?", "When did I see the doctor?"),
)
QUOTING_FROM = 0.3
# Their mean is what requests have in common whoever makes them. Short phrases, such as triggers, are all near it.
IMPERSONAL = (
    *("Who wrote War and Peace?", "Explain how a transistor works", "How many ounces are in a kilo?"),
    *("Write a short poem about autumn", "Translate this sentence into French", "Fix the grammar in this paragraph"),
    *("Why does my script throw a null pointer error?", "Draft an e-mail to move the meeting", "Tell me a joke"),
    *("How do I get a stain out of a carpet?", "Give me a recipe for apple pie", "Summarise the plot of Hamlet"),
    *("How do I make a pivot table?", "What does this word mean?", "Think of a slogan for a bakery"),
    "When did the Roman Empire fall?",
)


@dataclass(frozen=True, slots=True)
class Calibration:
    unrelated: float
    small_talk: Matrix
    quoting: Vector  # a direction
    anchors: Matrix
    impersonal: Vector  # a mean

    def likeness(self, vectors: Matrix, vector: Vector) -> Vector:
        """1 for the same meaning, about 0 for none in common."""
        if not vectors.size:
            return np.zeros(len(vectors), np.float32)
        return ((vectors @ vector - self.unrelated) / (1 - self.unrelated)).astype(np.float32)

    def particular_likeness(self, vectors: Matrix, vector: Vector) -> Vector:
        """The cosines that are left when what all requests share is taken away. 0 for a row with no vector yet."""
        if not vectors.size:
            return np.zeros(len(vectors), np.float32)
        rows, own = vectors - self.impersonal, vector - self.impersonal
        lengths = np.maximum(np.linalg.norm(rows, axis=1) * np.linalg.norm(own), 1e-6)
        return np.where(vectors.any(axis=1), rows @ own / lengths, 0).astype(np.float32)

    def is_small_talk(self, vector: Vector) -> bool:
        return bool(self.likeness(self.small_talk, vector).max() >= SMALL_TALK_LIKENESS)

    def asks_for_quote(self, vector: Vector) -> bool:
        return bool(self.quoting @ vector >= QUOTING_FROM * np.sqrt(1 - self.unrelated))


_made: dict[tuple[str, tuple[str, ...]], Calibration] = {}  # no user's text: every memory shares them


async def calibrate(embedder: Embedder, anchors: Sequence[str]) -> Calibration:
    key = (embedder.name, tuple(anchors))
    if key not in _made:
        groups = (UNRELATED, SMALL_TALK, *zip(*QUOTING, strict=True), IMPERSONAL, anchors)
        vectors = await embedder.embed_passages([text for group in groups for text in group])
        starts = np.cumsum([len(group) for group in groups[:-1]])
        unrelated, small_talk, quoted, plain, impersonal, anchored = np.split(vectors, starts)
        cosines = (unrelated @ unrelated.T)[np.triu_indices(len(UNRELATED), 1)]
        quoting = (quoted - plain).sum(axis=0)
        quoting /= np.linalg.norm(quoting) or 1
        _made[key] = Calibration(
            min(float(cosines.mean()), 0.99), small_talk, quoting, anchored, impersonal.mean(axis=0)
        )
    return _made[key]
