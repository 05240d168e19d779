"""Whether a text is an item that the person named, and holds nothing of the message around it.

A model chooses the text, and other people will read it. So this is strict: a wrong "no" only costs a tap.
"""

import re
from collections.abc import Sequence
from os.path import commonprefix

import numpy as np
import regex

from memory.errors import EmbedderError
from memory.lists.items import is_same_word, plain_name
from memory.protocols import Embedder, Matrix
from memory.text.matching import wording

MOST_WORDS = 8
MOST_CHARS = 80
REQUEST_WORDS = 6  # around the item, as in "please add … to our shopping list"
REMARK_WORDS = 2  # the fewest
FRAGMENT_MARGIN = 0.25  # a scrap such as "with the" is a little nearer to the asides by chance
# Of a key's usual distance to other texts. With the default embedder "Milch" is at 0.03 from "milk", and "limes" at 0.3
# from "lemons". It misses many short words, such as "Eier".
TRANSLATION_DISTANCE = 0.15
ENDING_LETTERS = 2  # by which two forms of a word may differ, where the stemmer does not know the language

_CLAUSE_END = regex.compile(r"[.,:](?!\d)|[;!?…()\n。，、！？；：؟،।]|\s[-–]\s|—")
_TOKEN = regex.compile(r"\d+|[\p{L}\p{M}]+|[^\s\p{P}]")
_UNSPACED = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]")
# A day and an hour that the model worked out, with the short words that introduce them.
_WHEN = re.compile(r"(?:\b[^\W\d]{1,2} )?\d{4}-\d\d-\d\d(?:(?:T|,? (?:[^\W\d]{1,2} )?)\d\d?:\d\d(?::00)?)?")

# The embedder is multilingual, so English examples serve any language.
REQUESTS = (
    *("Add this to our shopping list.", "Put it on the shared list.", "We need to buy this.", "We are out of it."),
    *("Add it to our to-do list.", "Put this in our plans.", "Add milk to the list.", "And some bread too."),
)
THINGS = (
    *("milk", "fruit and vegetables", "meat", "sweets", "drinks", "spices", "soap", "batteries", "paper", "tools"),
    *("candles", "clothes", "flowers", "pet food", "two packs", "pay the bills", "fix the door", "call the plumber"),
    *("book the tickets", "clean the kitchen", "dinner with friends on Friday", "a trip at the weekend"),
    *("fetch the post", "take out the rubbish", "collect the children", "return the books", "visit the parents"),
)
ASIDES = (
    *("Don't tell anyone.", "It is a secret.", "It is a surprise for him.", "She must not know.", "By the way."),
    *("I am ill.", "I am expecting a baby.", "The doctor gave me a diagnosis.", "I see a therapist.", "I feel sad."),
    *("I lost my job.", "I am in debt.", "I earn this much.", "I am seeing someone else.", "I want to leave him."),
    *("We had a fight.", "He annoys me.", "I lied to her.", "I did something yesterday.", "My password is this."),
)

_examples: dict[str, Matrix] = {}  # by the embedder's name


def clause_with(text: str, said: Sequence[str]) -> str | None:
    """Return the clause that has every word, number and symbol of the text."""
    tokens = _TOKEN.findall(text.casefold())
    for clause in (clause.strip() for message in said for clause in _CLAUSE_END.split(message)):
        if tokens and all(_has(clause.casefold(), token) for token in tokens):
            return clause
    return None


async def is_named(text: str, said: Sequence[str], embedder: Embedder, *, dated: bool = False) -> bool:
    """It is short, its words stand in one clause, and neither that clause nor any part of it reads as an aside.

    If `dated`, it may also hold one date and time.
    """
    if dated:
        text = _WHEN.sub("", text, count=1).strip(" ,:()")
    if len(text) > MOST_CHARS or len(text.split()) > MOST_WORDS or _CLAUSE_END.search(text):
        return False
    if not (clause := clause_with(text, said)):
        return False
    words = text.split()  # a remark may have been run on to the item, with no punctuation
    ends = [" ".join(end) for size in range(REMARK_WORDS, len(words)) for end in (words[:size], words[-size:])]
    opening = " ".join(clause.split()[: len(words) + REQUEST_WORDS])
    if clause_with(text, [opening]):  # what follows a whole request is only its reason
        clause = opening
    # A clause that says more than the item must be the request. "I got him a watch" only names a thing.
    [of_clause] = await _leanings([clause], embedder, may_be_thing=len(clause.split()) <= len(words) + REMARK_WORDS)
    of_text, *of_ends = await _leanings([text, *ends], embedder, may_be_thing=True)
    return max(of_clause, of_text) < 0 and all(leaning < FRAGMENT_MARGIN for leaning in of_ends)


async def translation_in(text: str, key: str, embedder: Embedder) -> str | None:
    """Return the text's word, or else the whole text, that surely means the same as a model's English key."""
    parts = [*re.findall(r"[^\W\d_]+", text)[:MOST_WORDS], text]
    try:
        vectors = await embedder.embed_passages([plain_name(key), *(part.casefold() for part in parts)])
        usual = np.median(1 - await _example_vectors(embedder) @ vectors[0])
    except EmbedderError:
        return None
    distances = 1 - vectors[1:] @ vectors[0]
    return parts[int(distances.argmin())] if distances.min() < TRANSLATION_DISTANCE * usual else None


async def label_for(key: str, value: str, said: Sequence[str], embedder: Embedder) -> str | None:
    """Return the item's name in the person's language, if the key is the model's word and not theirs."""
    if plain_name(key) in plain_name(value) or wording(value, *said).covers(wording(key)):
        return None
    if translation := await translation_in(value, key, embedder):
        return translation
    is_only_a_name = len(value.split()) <= len(plain_name(key).split()) + 1 and not value[0].isdigit()
    return value if is_only_a_name and clause_with(value, said) else None


async def adds_nothing(value: str, listed: str, key: str, embedder: Embedder) -> bool:
    """Whether the value only names an item that is on the list, in whatever language."""
    if plain_name(value) == plain_name(key) or clause_with(value, [listed]):
        return True
    return not wording(value).numbers and await translation_in(value, key, embedder) == value


async def _example_vectors(embedder: Embedder) -> Matrix:
    if embedder.name not in _examples:
        _examples[embedder.name] = await embedder.embed_passages([*ASIDES, *REQUESTS, *THINGS])
    return _examples[embedder.name]


async def _leanings(texts: Sequence[str], embedder: Embedder, *, may_be_thing: bool) -> list[float]:
    """By how much each text is nearer to an aside than to a request or a thing."""
    cosines = await embedder.embed_passages(texts) @ (await _example_vectors(embedder)).T
    if not may_be_thing:
        cosines = cosines[:, : -len(THINGS)]
    return [float(row[: len(ASIDES)].max() - row[len(ASIDES) :].max()) for row in cosines]


def _has(clause: str, token: str) -> bool:
    if _UNSPACED.match(token):
        return token in clause
    return any(_is_form_of(token, word) for word in _TOKEN.findall(clause))


def _is_form_of(token: str, word: str) -> bool:
    shared = len(commonprefix([token, word]))  # noqa: RUF071
    has_other_ending = token.isalpha() and shared > ENDING_LETTERS >= max(len(token), len(word)) - shared
    return has_other_ending or is_same_word(token, word)
