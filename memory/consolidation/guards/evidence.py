"""Whether the user's own words bear a statement out."""

import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from itertools import product

from memory.protocols import Embedder, Matrix
from memory.records import Kind, Turn
from memory.text.matching import Wording, capitalised, sentences, together, wording

SMALLEST_AMOUNT = 100  # below it, a text's numbers are days, hours and counts, which are as often worked out
WELL_FOUNDED = 3  # words of the speaker's own in a statement, which are too many for chance
LONG_WORDS = 50  # a longer turn has any word by chance, so its sentences are compared one by one
MARGIN = 0.03  # over small talk, since any sentence is a little nearer to some facts by chance
ANSWER_CHARS = 80  # a longer message speaks of its own matter, even if it opens with "yes"

MAX_TEXTS = 24  # of one side of a comparison, so that a long paste costs no more than a message

SMALL_TALK = (
    *("Hello!", "Hi, how are you?", "Good morning.", "Thanks a lot.", "OK, thanks.", "Ha ha, that is funny."),
    *("Bye, see you later.", "Nothing much, I am fine.", "Nice weather today.", "What time is it?"),
    *("Can you help me?", "Tell me a joke.", "Summarise this document.", "Translate this sentence."),
    *("Look at this message.", "Write a poem for me.", "I have a question.", "Let me think about it."),
    *("That is interesting.", "I do not know.", "I like things.", "I had a long day.", "Something is broken."),
    *("Wow, that is great!", "Well done!", "Sorry to hear that.", "Not specified."),
)
ANSWERS = (
    *("Yes.", "No.", "OK.", "Yes, that one.", "I like the first one.", "The second one.", "I will take the last one."),
    *("Let's do it.", "That suits me.", "No, not that one.", "I don't like it.", "It is too expensive."),
)
ENDINGS = (
    *("It is cancelled.", "Forget that.", "I changed my mind.", "It is done.", "I have already bought it."),
    *("We are not going.", "I quit.", "It is over between us.", "That is no longer true.", "It did not work out."),
)
# Readings of a sentence that holds a name: as the speaker's own, and as someone else's.
NAME_READINGS = (
    ("My name is {}.", "I am {}.", "Call me {}.", "{}.", "It is {}.", "Better {}.", "Just say {}.", "{} is OK."),
    (
        *("Who is {}?", "What did {} do?", "Tell me about {}.", "Write to {}.", "{} went to work.", "{} phoned me."),
        *("{} is a relative of mine.", "{} is my colleague.", "My pet is {}.", "Their name is {}."),
    ),
)
QUESTION_READINGS = (("What should I do about my {}?",), ("What is known about {}?",))

_examples: dict[tuple[str, Sequence[str]], Matrix] = {}


@dataclass(frozen=True, slots=True)
class Claim:
    text: str
    subject: str = ""  # an entry's key and label
    before: str = ""  # what it replaces
    amount: Decimal | None = None  # an event's
    is_own_name: bool = False
    page: str | None = None  # whom or what it is about, unless that is the user

    def __str__(self) -> str:
        statement = f"{self.subject.replace('_', ' ')}: {self.text}" if self.subject else self.text
        return f"({self.page}) {statement}" if self.page else statement


@dataclass(frozen=True, slots=True)
class Meaning:
    """Settles by the embedder what words cannot. It is multilingual, so English examples serve any language.

    Each question is a comparison, never a threshold on a cosine, whose scale differs from one embedder to the next.
    """

    embedder: Embedder

    async def near(
        self, texts: Sequence[str], like: Sequence[str], unlike: Sequence[str] = SMALL_TALK, by: float = 0
    ) -> bool:
        """Whether one of the texts is nearer to something in `like` than to anything in `unlike`."""
        if not texts or not like:
            return False
        vectors = await self._vectors(texts)
        near, far = [(vectors @ (await self._vectors(side)).T).max(axis=1) for side in (like, unlike)]
        return bool((near > far + by).any())

    async def _vectors(self, texts: Sequence[str]) -> Matrix:
        if texts not in (SMALL_TALK, ANSWERS, ENDINGS):
            return await self.embedder.embed_passages(texts[:MAX_TEXTS])
        if (key := (self.embedder.name, texts)) not in _examples:
            _examples[key] = await self.embedder.embed_passages(texts)
        return _examples[key]


@dataclass
class Evidence:
    claim: Claim
    own: Sequence[Turn]  # the speaker's cited turns
    others: Sequence[Turn]  # everyone else's
    known: Sequence[str]  # all that the speaker is known to have said
    read: Callable[[str], Wording]
    meaning: Meaning

    def __post_init__(self) -> None:
        self.value, self.whole = wording(self.claim.text), wording(str(self.claim))
        self.said, self.heard = together(self.read(t.text) for t in self.own), together(map(self.read, self.known))
        self.sentences = [sentence for turn in self.own for sentence in sentences(turn.text)]
        self.foreign = together(self.read(turn.text) for turn in self.others if turn.is_foreign)
        self.found = self.said.among(self.value.words)
        self.unheard = self.whole.words - self.heard.among(self.whole.words)
        large = {number for number in self.value.numbers if number >= SMALLEST_AMOUNT}
        self.amounts = large if self.claim.amount is None else {abs(self.claim.amount)}
        self.is_planted = len(self.foreign.among(self.unheard)) >= max(1, len(self.found))
        self.is_borrowed = any(map(self._covers_better, self.others))

    async def tells(self) -> bool:
        """The speaker said it, in these words or in others."""
        if self.is_planted or self.is_borrowed or await self._miscounts():
            return False
        # A name may be anyone's, if it is given as the user's own, or comes up only in a question.
        in_question = not _statements(self.sentences) and self.found & self.said.names
        on_subject = self.said.among(wording(self.claim.subject).words - self.said.names)
        if self.claim.is_own_name or (in_question and not on_subject and len(self.found) < WELL_FOUNDED):
            naming = [each for each in self.sentences if self.claim.text in each or wording(each).among(self.found)]
            naming += [clause for clause in map(_first_clause, naming) if self.claim.text in clause]
            readings = NAME_READINGS if self.claim.is_own_name else QUESTION_READINGS
            own, anothers = ([reading.format(self.claim.text) for reading in side] for side in readings)
            return await self.meaning.near(naming, own, anothers)
        if self.said.covers(self.value) or self.found & self.value.names or len(self.found) >= WELL_FOUNDED:
            return True
        return await self.meaning.near([str(self.claim), self.claim.text], self.sentences, by=MARGIN)

    async def ends(self, *, by_name: bool) -> bool:
        """To take a fact back, it is enough to speak of it or, unless it must go `by_name`, to call something off."""
        if self.said.among(self.whole.words) or self.said.numbers_among(self.whole.numbers):
            return True
        told = [] if by_name or self.foreign.among(self.whole.words) else _statements(self.sentences)
        return await self.meaning.near([str(self.claim)], told) or await self.meaning.near(told, ENDINGS)

    async def proposal(self, cited: Collection[int]) -> Turn | None:
        """The turn in which someone else proposed it, if the speaker then accepted or rejected that."""
        answer = self.own[-1]
        if not any(len(opening) <= ANSWER_CHARS for opening in _statements(self.sentences[:1])):
            return None
        earlier = [turn for turn in self.others if turn.id < answer.id and not turn.is_foreign]
        offers = [turn for turn in earlier if turn.id in cited or turn is earlier[-1]]
        if answer.quote and answer.kind is not Kind.EDIT:  # the message replied to, which may be long out of sight
            offers.append(replace(answer, text=answer.quote))
        for offer in reversed(offers):
            both, named = together([self.read(offer.text), self.said]), self.whole.among(self.read(offer.text).names)
            is_offered = named or (both.covers(self.value) and not self.said.covers(self.value))
            if not is_offered or (self.amounts and not both.numbers_among(self.amounts)):
                continue
            asked = _statements(sentences(offer.text)) != sentences(offer.text)
            readings = [answer.text, _first_clause(answer.text)] if asked else [answer.text]
            chosen = self.said.among(named) and not self.claim.is_own_name
            if chosen or (len(answer.text) <= ANSWER_CHARS and await self.meaning.near(readings, ANSWERS)):
                return offer
        return None

    def _covers_better(self, turn: Turn) -> bool:
        """It states more of the claim than the speaker did, or alone brought up its name or its amount."""
        theirs = self.read(turn.text)
        mine = len(self.said.among(self.whole.words)) + len(self.said.numbers_among(self.value.numbers))
        names = self.value.names | theirs.names & (wording(self.claim.subject).words | capitalised(self.claim.text))
        borrowed, amounts = theirs.among(self.unheard), self.amounts - self.heard.numbers_among(self.amounts)
        if mine < WELL_FOUNDED and (borrowed & names or theirs.numbers_among(amounts)):
            return True
        if not borrowed or (turn.id > self.own[-1].id and self.said.covers(self.value)):  # a reply echoes the user
            return False
        stated = [self.read(sentence) for sentence in _statements(sentences(turn.text))]
        parts = stated if len(theirs.words) > LONG_WORDS else [together(stated)]
        return any(part.among(borrowed) and len(part.among(self.whole.words)) > max(mine, 1) for part in parts)

    async def _miscounts(self) -> bool:
        """None of its amounts was said, in digits or in words, or follows from two that were."""
        if self.amounts <= {1} or self.heard.numbers_among(self.amounts):  # one of a thing is seldom given a number
            return False
        if not self.said.numbers:
            large = [f"{amount:.0f}" for amount in self.amounts if amount >= SMALLEST_AMOUNT]
            return bool(large) and not await self.meaning.near(large, self.sentences, by=MARGIN)
        given = {number * scale for number in self.said.numbers for scale in (1, 1000)}
        pairs = product(given, self.said.numbers | wording(self.claim.before).numbers)
        return not any(self.amounts & {a + b, abs(a - b), a * b} for a, b in pairs)


def _statements(parts: Sequence[str]) -> list[str]:
    return [sentence for sentence in parts if not sentence.endswith(("?", "？", "؟"))]


def _first_clause(text: str) -> str:
    return re.split(r"[,.!，。]", text)[0]
