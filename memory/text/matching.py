"""Whether a text holds given words. Both ways of asking start from the stems of `words.terms`.

`Words` is strict, since what it finds is erased or counted: the stems must be equal. `Wording` is lenient, since what
it misses is refused: it compares a model's paraphrase with its source, across spellings and alphabets.
"""

import calendar
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from decimal import Decimal
from functools import cache, lru_cache
from os.path import commonprefix

import regex
from anyascii import anyascii

from memory.text.locales import WORLD_ENGLISH
from memory.text.numbers import numbers_in as find_numbers
from memory.text.splitting import split
from memory.text.words import LANGUAGES, languages, terms, word_forms

# A capitalised word inside a sentence, or a word of three or more characters with a digit.
_NAME = re.compile(r"(?<=[\w,:] )(?P<word>[^\W\d]\w+)|\b(?=\w*\d)(?P<number>\w{3,})")
_UNSPACED = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]{2,}")

Stems = Callable[[str], frozenset[str]]

SAME_WORD = 0.7  # the share of the longer word that both start with
STEM_LETTERS = 5  # a word this long is also the same as any that it begins

_SENTENCE_END = re.compile(r"(?<=[.!?…؟])\s+|(?<=[。！？])|\n+")
_DATE = re.compile(
    r"\b\d{4}-\d\d(?:-\d\d)?(?:T[\d:]+)?|\b(?:19|20)\d\d\b|" + "|".join(rf"\b{m}\b" for m in calendar.month_name[1:])
)
_PROPER_NOUN = regex.compile(r"(?<=[\p{L}\d,:][ ][(«\"“']?)\p{Lu}\p{Ll}{2,}")  # capitalised inside a sentence
# Last vowels and doubled letters: "Анна" is stemmed to "ан", and "Anna" is not.
_UNSTABLE = re.compile(r"(?<=..)[aeiouy']+$|([a-z])(?=\1)")
_SCALES = (1, 10**3, 10**4, 10**5, 10**6)  # a thousand, 万, a lakh, a million


def stems_of(text: str) -> frozenset[str]:
    return frozenset(terms(text))


def indexed_stems(text: str) -> frozenset[str]:
    """As the index has them: each passage is stemmed in its own language."""
    return frozenset(term for start, stop in split(text) for term in terms(text[start:stop]))


class Words:
    """A text has them if they stand in it as written, or all of them in any form."""

    def __init__(self, words: str, stems: Stems = stems_of) -> None:
        self._stems = stems
        self._folded = words.strip().casefold()
        whole = re.escape(self._folded)
        if not _UNSPACED.fullmatch(self._folded):
            whole = rf"(?<![^\W_]){whole}(?![^\W_])"  # not inside a longer word
        self._pattern = re.compile(whole)
        # A few words do not tell their language, so they are stemmed in the text's.
        self._forms_in = cache(lambda codes: word_forms(words, codes))
        self.forms = word_forms(words, (language.code for language in LANGUAGES))

    def as_written(self, text: str) -> bool:
        folded = text.casefold()
        return bool(self._folded and self._folded in folded and self._pattern.search(folded))

    def found_in(self, *texts: str) -> bool:
        if any(map(self.as_written, texts)):
            return True
        if not self.forms:
            return False
        has = frozenset[str]().union(*map(self._stems, texts))
        if not all(word & has for word in self.forms):
            return False
        parts = {*texts, *(text[start:stop] for text in texts for start, stop in split(text))}
        return all(word & has for word in self._forms_in(frozenset[str]().union(*map(languages, parts))))


def matcher(words: str) -> Callable[[str], bool]:
    """A text matches if it has the words as written, or all of them in any form."""
    return Words(words).found_in


def written_names(text: str) -> list[str]:
    """The names and numbers in a text, as they are written."""
    return [match[0] for match in _NAME.finditer(text) if match["number"] or match["word"][0].isupper()]


def names_in(text: str) -> frozenset[str]:
    """The stems of its names and numbers."""
    return frozenset[str]().union(*map(stems_of, written_names(text)))


def names_in_value(value: str) -> frozenset[str]:
    """A value is no sentence, so a capital at its start counts."""
    return names_in(f"is {value}")


def telling_stems(value: str, stems: Stems) -> frozenset[str]:
    """A value's stems, if to have them all is to say it again: it is a name, a number, or several words."""
    words = stems(value)
    return words if len(words) > 1 or names_in_value(value) else frozenset()


@dataclass(frozen=True, slots=True)
class Wording:
    """The words, names and numbers of a text, in a form that survives inflection and a change of alphabet."""

    words: frozenset[str]
    names: frozenset[str]  # some of `words`
    numbers: frozenset[Decimal]

    def among(self, words: Iterable[str]) -> set[str]:
        """Those of the words that it has, in some form."""
        return {word for word in words if word in self.words or any(_same(word, mine) for mine in self.words)}

    def numbers_among(self, numbers: Iterable[Decimal]) -> set[Decimal]:
        """With or without their thousands, since "90k" and "make it 90" both mean 90,000."""
        mine = {number * scale for number in self.numbers for scale in _SCALES}
        return {number for number in numbers if number in mine or number * 1000 in self.numbers}

    def covers(self, part: "Wording", share: float = 0.5) -> bool:
        """It has at least this share of the part's words and numbers."""
        found = len(self.among(part.words)) + len(self.numbers_among(part.numbers))
        return found > 0 and found >= share * (len(part.words) + len(part.numbers))


def wording(*texts: str) -> Wording:
    """Dates are left out: a model works them out, so nobody need have said them."""
    text = _DATE.sub(" ", "\n".join(texts).replace("_", " "))
    words = _words(text)
    return Wording(words, words & _words(" ".join(_PROPER_NOUN.findall(text))), numbers_in(text))


def numbers_in(text: str) -> frozenset[Decimal]:
    """Whoever wrote the text, a mark before three digits is taken to part thousands."""
    return frozenset(number.value for number in find_numbers(text, WORLD_ENGLISH, decimal_mark=" "))


@lru_cache(4096)
def singular(name: str) -> str:
    """Return a key that a tag or a unit shares with its plural. A stem would also join "train" and "training"."""
    name = " ".join(re.split(r"[\s_-]+", name.strip().casefold()))
    if not name.isascii():
        return " ".join(terms(name)) or name
    name = re.sub(r"(?:(?<=[sxz])|(?<=[cs]h))es?$", "", re.sub(r"ies?$", "y", name))
    return re.sub(r"(?<=...)s$", "", name)


def capitalised(text: str) -> frozenset[str]:
    """Its names, and its first word if that may be one."""
    return wording(f"as {text}").names


def together(parts: Iterable[Wording]) -> Wording:
    """The wording of several texts as one."""
    parts = list(parts)
    return Wording(
        words=frozenset(word for part in parts for word in part.words),
        names=frozenset(name for part in parts for name in part.names),
        numbers=frozenset(number for part in parts for number in part.numbers),
    )


def mentions_any(text: str, phrases: Iterable[str]) -> bool:
    """The text has every word of one of the phrases, in some form."""
    wanted = [words for words in map(_words, phrases) if words]
    return any(wording(text).among(words) == words for words in wanted)


def sentences(text: str) -> list[str]:
    return [sentence.strip() for sentence in _SENTENCE_END.split(text) if sentence.strip()]


def _words(text: str) -> frozenset[str]:
    return frozenset(_UNSTABLE.sub("", anyascii(term).lower()) for term in terms(text) if not term[0].isdigit())


def _same(one: str, other: str) -> bool:
    if one[:3] != other[:3]:
        return False
    shorter, longer = sorted((len(one), len(other)))
    shared = len(commonprefix([one, other]))  # noqa: RUF071
    return shared >= SAME_WORD * longer or shared == shorter >= STEM_LETTERS


def has_name(text: str, name: str) -> bool:
    """As a word of its own: "bananas" does not name Ana."""
    return bool(regex.search(rf"(?<![\p{{L}}\p{{M}}]){regex.escape(name)}(?![\p{{L}}\p{{M}}])", text, regex.IGNORECASE))


def with_name(text: str, name: str | None) -> str:
    """Say whose words they are, unless they do."""
    return f"{name}: {text}" if name and not has_name(text, name) else text
