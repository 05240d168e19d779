"""The words of a text as search terms: stems without stop words, in any script."""

import re
import threading
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from functools import cache, lru_cache
from itertools import pairwise

import regex
import Stemmer
import stopwordsiso
from anyascii import anyascii

# Longer runs are hashes and the like, which their start identifies as well.
MAX_TERM = 40
# A text's language shows in its first words.
SAMPLE_WORDS = 60
LEAST_ROMANISED = 4  # letters; a shorter stem is some other word by chance
UNACCENTED_MARK = "~"  # no term starts with it


@dataclass(frozen=True, slots=True, eq=False)
class Language:
    code: str
    script: str
    stemmer: str | None  # a Snowball algorithm
    # bm25s has lists of function words only. stopwordsiso knows more languages, but for these its lists take
    # "wife", "money" and "Moscow" too.
    stop_list: str | None = None
    locale: str | None = None  # dateparser's name for it, if that is not the code
    # Vowels that a stem's last syllable loses in some forms, which stemmers miss: котёл and котла, domek and domku.
    fleeting_vowels: str = ""


# The first language of a script is assumed when nothing tells otherwise.
LANGUAGES = (
    Language("en", "Latin", "english", "EN_PLUS"),
    Language("es", "Latin", "spanish", "SPANISH"),
    Language("pt", "Latin", "portuguese", "PORTUGUESE"),
    Language("fr", "Latin", "french", "FRENCH"),
    Language("de", "Latin", "german", "GERMAN"),
    Language("it", "Latin", "italian", "ITALIAN"),
    Language("nl", "Latin", "dutch", "DUTCH"),
    Language("sv", "Latin", "swedish", "SWEDISH"),
    Language("no", "Latin", "norwegian", "NORWEGIAN", locale="nb"),
    Language("da", "Latin", "danish", "DANISH"),
    Language("tr", "Latin", "turkish", "TURKISH"),
    Language("pl", "Latin", "polish", fleeting_vowels="e"),
    Language("cs", "Latin", "czech", fleeting_vowels="e"),
    Language("ro", "Latin", "romanian"),
    Language("fi", "Latin", "finnish"),
    Language("hu", "Latin", "hungarian"),
    Language("id", "Latin", "indonesian"),
    Language("vi", "Latin", None),
    Language("ru", "Cyrillic", "russian", "RUSSIAN", fleeting_vowels="ео"),
    # Snowball has no Ukrainian; most endings are shared.
    Language("uk", "Cyrillic", "russian", fleeting_vowels="ео"),
    Language("el", "Greek", "greek"),
    Language("ar", "Arabic", "arabic"),
    Language("fa", "Arabic", "persian"),
    Language("hi", "Devanagari", "hindi"),
    Language("he", "Hebrew", None),
    Language("hy", "Armenian", "armenian"),
)
_BY_CODE = {language.code: language for language in LANGUAGES}

_UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}ー\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]"
_LETTERS = rf"[[\p{{L}}\p{{N}}]--{_UNSPACED}][[\p{{L}}\p{{M}}\p{{N}}]--{_UNSPACED}]*"
# A run of a script without spaces, or a word with what makes it an identifier: zx-48113, v2.1, c++.
_TOKEN = regex.compile(rf"(?V1)({_UNSPACED}+)|({_LETTERS}(?:[-_./:@]{_LETTERS})*(?:\+\+|#)?)")
_ASCII_TOKEN = re.compile(r"()([a-z\d]+(?:[-_./:@][a-z\d]+)*(?:\+\+|#)?)")  # the same, several times as fast
_PART = regex.compile(rf"(?V1){_LETTERS}")
_ONLY_LETTERS = regex.compile(r"[\p{L}\p{M}]+")
_ACCENTS = regex.compile(r"[\u0300-\u036f]")
_VOWELS = "aeiouyаеиоуыэюя"
_LAST_SYLLABLE = regex.compile(rf"(.{{2,}}[^{_VOWELS}])([{_VOWELS}]?)([^{_VOWELS}])")
_AS_RUSSIAN = str.maketrans("іїє", "иие")
_DIGIT_GROUPS = regex.compile(r"(?<=\d)[, ](?=\d{3}\b)")
_SCRIPT = regex.compile("|".join(rf"(?P<{s}>\p{{{s}}})" for s in dict.fromkeys(each.script for each in LANGUAGES)))
_stemming = threading.Lock()  # a Snowball stemmer keeps its state inside


def terms(text: str) -> list[str]:
    """In the order written. A word is stemmed in the language that the text uses for the word's script."""
    return analysed(text)[0]


def analysed(text: str) -> tuple[list[str], set[str]]:
    """Its `terms` and its `languages`, from one reading."""
    words = list(_words(text))
    own = _languages(words)
    found = [_stem(word, language) if language else word[:MAX_TERM] for word, language in _content(words, own)]
    return found, {language.code for language in own.values()}


def unaccented_terms(text: str) -> list[str]:
    """The marked terms that its words would have if typed without accents, where `terms` lacks them.

    They are kept apart because accents tell words apart, as in Vietnamese "má" and "mã", and only recall may be lax.
    """
    if text.isascii():
        return []
    words = list(_words(text))
    found = []
    for word, language in _content(words, _languages(words)):
        if language and language.script == "Latin" and not word.isascii():
            plain = _stem(anyascii(word).lower(), language)
            if plain != _stem(word, language):
                found.append(UNACCENTED_MARK + plain)
    return found


def languages(text: str) -> set[str]:
    """The codes of the languages that `terms` stems this text in."""
    return {language.code for language in _languages(list(_words(text))).values()}


def word_forms(text: str, other_languages: Iterable[str] = ()) -> list[frozenset[str]]:
    """Each word's term, with the terms that it would have in the other languages of its script.

    A question is often too short to tell its language, so it is looked up in all that the memory holds.
    """
    words, others = list(_words(text)), [_BY_CODE[code] for code in other_languages]
    return [
        frozenset(_stem(word, each) for each in (language, *others) if each.script == language.script)
        if language
        else frozenset([word[:MAX_TERM]])
        for word, language in _content(words, _languages(words))
    ]


def other_accents(stems: Collection[str]) -> frozenset[str]:
    """What to look up besides a word's stems, since either the question or the text may lack its accents."""
    latin = [root for root in stems if len(root) > 1 and root.isalpha() and _script(root) == "Latin"]
    return frozenset(UNACCENTED_MARK + root if root.isascii() else anyascii(root).lower() for root in latin)


def other_stems(stems: Iterable[str], codes: Collection[str]) -> frozenset[str]:
    """What these stems would be with a fleeting vowel added or dropped, in those languages."""
    found = set[str]()
    for root in filter(_ONLY_LETTERS.fullmatch, stems):
        spoken = (_BY_CODE[code] for code in codes if _BY_CODE[code].script == _script(root))
        vowels = "".join(language.fleeting_vowels for language in spoken)
        if vowels and (ending := _LAST_SYLLABLE.fullmatch(root)):
            head, vowel, last = ending.groups()
            if not vowel:
                found.update(head + each + last for each in vowels)
            elif vowel in vowels:
                found.add(head + last)
    return frozenset(found)


def romanised(stems: Iterable[str]) -> frozenset[str]:
    """How these stems may stand in Latin letters, as names and loanwords do. A stemmer takes a name's last vowel."""
    roots = (anyascii(root).replace("'", "") for root in stems if _script(root) not in (None, "Latin"))
    return frozenset(root + vowel for root in roots if len(root) >= LEAST_ROMANISED for vowel in ("", *"aeio"))


def stem(word: str, code: str) -> str:
    """Of one lower-case word in a known language, be it a stop word or not."""
    return _stem(word, _BY_CODE[code])


def locale(code: str) -> str:
    return _BY_CODE[code].locale or code


def _words(text: str) -> Iterator[str]:
    plain = _DIGIT_GROUPS.sub("", unicodedata.normalize("NFKC", text).lower().replace("ё", "е").replace("i̇", "i"))
    for unspaced, word in (_ASCII_TOKEN if plain.isascii() else _TOKEN).findall(plain):
        if unspaced:
            characters = regex.findall(r"\X", unspaced)
            yield from map("".join, pairwise(characters))
            yield from characters if len(characters) == 1 else regex.findall(r"\p{Han}", unspaced)
        elif word.isalnum():
            yield word
        else:
            parts = _PART.findall(word)
            yield from parts
            if parts != [word]:
                yield word


def _content(words: list[str], spoken: dict[str | None, Language]) -> Iterator[tuple[str, Language | None]]:
    """All but the stop words, each with the language to stem it in, if any."""
    for word in words:
        language = spoken.get(_script_of_letter(word[0]))
        if language is None or not (word.isalpha() or _ONLY_LETTERS.fullmatch(word)):
            yield word, None
        elif word not in _stop_words(language):
            yield word, language


def _script(word: str) -> str | None:
    return _script_of_letter(word[0])


@lru_cache(maxsize=4096)
def _script_of_letter(letter: str) -> str | None:
    return match.lastgroup if (match := _SCRIPT.match(letter)) else None


def _languages(words: list[str]) -> dict[str | None, Language]:
    """For each script in the text, the language that has the most of its words as stop words."""
    votes = Counter(language for word in set(words[:SAMPLE_WORDS]) for language in _stop_word_languages().get(word, ()))
    scripts = {_script_of_letter(letter) for letter in {word[0] for word in words}}
    chance = int(all(map(str.isascii, words)))  # one plain word proves nothing: "cat" is a stop word in Romanian
    chosen: dict[str | None, Language] = {}
    for language in LANGUAGES:
        leader = chosen.get(language.script)
        if language.script in scripts and (leader is None or votes[language] > max(votes[leader], chance)):
            chosen[language.script] = language
    return chosen


@cache
def _stop_words(language: Language) -> frozenset[str]:
    from bm25s import stopwords

    if language.stop_list:
        return frozenset(getattr(stopwords, f"STOPWORDS_{language.stop_list}"))
    return frozenset(stopwordsiso.stopwords(language.code))


@cache
def _stop_word_languages() -> dict[str, list[Language]]:
    found: dict[str, list[Language]] = {}
    for language in LANGUAGES:
        for word in _stop_words(language):
            found.setdefault(word, []).append(language)
    return found


@cache
def _stemmer(algorithm: str) -> Stemmer.Stemmer:
    return Stemmer.Stemmer(algorithm, 0)  # no cache: it would keep erased words


def _stem(word: str, language: Language) -> str:
    if language.stemmer is None:
        return word[:MAX_TERM]
    with _stemming:
        root: str = _stemmer(language.stemmer).stemWord(
            (word if word.isascii() else word.translate(_AS_RUSSIAN))[:MAX_TERM]
        )
    # People type without accents as often as with them.
    return (root if root.isascii() else _ACCENTS.sub("", unicodedata.normalize("NFD", root))) or word
