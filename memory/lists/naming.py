"""Whether a text is an item that the person named, and holds nothing of the message around it.

A model chooses the text, and other people will read it. So this is strict: a wrong "no" only costs a tap.
"""

import re
from collections.abc import Sequence
from os.path import commonprefix

import regex

from memory.lists.items import is_same_word
from memory.protocols import Embedder, Matrix

MOST_WORDS = 8
MOST_CHARS = 80
REQUEST_WORDS = 6  # around the item, as in "please add … to our shopping list"
REMARK_WORDS = 2  # the fewest
FRAGMENT_MARGIN = 0.25  # a scrap such as "with the" is a little nearer to the asides by chance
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


async def _leanings(texts: Sequence[str], embedder: Embedder, *, may_be_thing: bool) -> list[float]:
    """By how much each text is nearer to an aside than to a request or a thing."""
    if embedder.name not in _examples:
        _examples[embedder.name] = await embedder.embed_passages([*ASIDES, *REQUESTS, *THINGS])
    cosines = await embedder.embed_passages(texts) @ _examples[embedder.name].T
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
