"""Finds keys and passwords in text, so that they stay out of the profile, the events and the summaries.

The memory model marks those that no pattern finds. detect-secrets is not used: it is made for source code, and misses
most of what people write. About one in twenty 16-digit numbers passes for a card by chance.
"""

import re
from collections.abc import Iterable

from memory.records import Turn

REDACTED = "[secret]"

_PASSWORD = (
    r"pass(?:word|wd|phrase|code|wort|ord)|pwd|kennwort|wachtwoord|lösenord|adgangskode|salasana|jelsz[oó]\w*|has[łl]o"
    r"|heslo|lozinka|parol[aă]|[şs]ifre\w*|contraseña|senha|mot de passe|kata sandi|mật khẩu|парол[ьяа]"
    r"|كلمة (?:السر|المرور)|סיסמ[הא]|पासवर्ड|密[码碼]|パスワード|비밀번호"
)
_KEY = r"key|token|secret|credentials?|ключ|токен"
_OF_WHAT = r"(?: (?:for|to|of|on)(?: [^\s:=]{1,30}){1,3}?)?"
_ASSIGNED = r"""["']?\s{0,3}[:=：]\s{0,3}"""
_IS = rf"(?:{_ASSIGNED}|\s(?:is|[-–—]):?\s)"
_WORD = r"""[^\s"'`,;]"""
_END = r"(?<![.!?)])"
_NO_PRICE = r"(?![$€£]?\d{1,5}[.,]\d\d(?![\w@#%&*]))"  # as in "Password manager 35.88"

# The secret is a pattern's only group.
_PATTERNS = (
    r"(-----BEGIN [A-Z ]{0,30}PRIVATE KEY[A-Z ]{0,10}-----[\s\S]*?(?:-----END [A-Z ]{1,50}-----|\Z))",
    r"\b((?:sk|rk|gsk|xai|hf|gh[pousr]|github_pat|glpat|xox[a-z]|npm|pypi)[-_](?=[\w-]{0,99}[\dA-Z])[\w-]{16,})",
    r"\b((?:AKIA|ASIA)[A-Z0-9]{16}|AIza[\w-]{30,}|\d{6,12}:[A-Za-z0-9_-]{30,})",
    r"(?<![\w-])(eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*)",
    r"://[^\s:/@]{0,100}:([^\s@/]{1,200})@",
    r"\bBearer ([\w.~+/=-]{16,})",
    # A long run of small letters and digits, unless it is part of an address. An IBAN has only capitals.
    r"(?<![\w/=+.-])(?=[A-Za-z+]{0,99}\d)(?=[\dA-Z]{0,99}[a-z])([A-Za-z0-9+]{32,}={0,2})",
)
# These are slow, and are tried only on a text that has one of their words.
_LABEL = re.compile(rf"(?i){_PASSWORD}|{_KEY}|\b(?:pin|cvv|cvc|пин)")
_LABELLED = (
    # Soon after the word for a password: what is quoted, what mixes letters with digits or signs, what follows a colon.
    rf"""(?i)(?:{_PASSWORD})(?: [^\s.!?]{{1,30}}){{0,5}}?(?: |{_ASSIGNED})["'`«„“]([^"'`»”“\n]{{3,200}})""",
    rf"(?i)(?:{_PASSWORD})[^.!?\n]{{0,40}}?(?<![!-9;<>-~])(?=[!-~]{{0,99}}[\d@#$%&*])(?![\d-]{{10}}\b)"
    rf"(?=[!-~]{{5}}){_NO_PRICE}({_WORD}{{5,}}{_END})",
    rf"(?i)(?:{_PASSWORD})(?: [^\s:=.!?]{{1,30}}){{0,3}}?{_ASSIGNED}{_NO_PRICE}({_WORD}{{3,}}{_END})",
    rf"(?i)(?:{_PASSWORD}){_OF_WHAT}{_IS}({_WORD}{{5,}}{_END})(?=[.!,]|$)",
    rf"""(?i)(?:{_KEY}){_OF_WHAT}{_IS}["'`]?(?={_WORD}{{0,99}}\d)({_WORD}{{12,}}{_END})""",
    rf"""(?i)(?:api[ _-]?key|_(?:key|token|secret)){_ASSIGNED}["']({_WORD}{{8,}})""",
    # India's postcode is a "PIN code" of six digits. No PIN has three digits or cents, as a rolling pin's price may.
    rf"(?i)\b(?:(?:pin|пин)(?! \d{{3}}\b| \d+[.,]\d\d\b)|cvv|cvc)"
    rf"(?:[ _-]?(?:code|number|код))?{_OF_WHAT}(?:{_IS}| )(?!\d{{6}}\b)(\d{{3,8}})\b",
    rf"(?i)\bpin{_OF_WHAT} is (\d{{6}})\b",
)
# Not within a longer number, as an IBAN's groups are.
_CARD = re.compile(r"(?<![\dA-Z]{2}\d\d[ -])\b[2-6]\d{3}(?:[ -]\d{4}){3}\b(?![ -]\d{2,4}\b(?![/.]\d))")


def find_secrets(text: str) -> set[str]:
    patterns = _PATTERNS + _LABELLED if _LABEL.search(text) else _PATTERNS
    found = {secret for pattern in patterns for secret in re.findall(pattern, text)}
    return found.union(filter(_has_check_digit, _CARD.findall(text))) - {REDACTED}


def secrets_in(turns: Iterable[Turn]) -> set[str]:
    return {secret for turn in turns for secret in find_secrets(f"{turn.text}\n{turn.quote or ''}")}


def has_secret(text: str) -> bool:
    return bool(find_secrets(text))


def redact(text: str, known: Iterable[str] = ()) -> str:
    """Also removes `known` secrets, which may stand here without the label that gave them away."""
    for secret in sorted(find_secrets(text).union(known), key=len, reverse=True):
        text = re.sub(rf"(?<![A-Za-z0-9]){re.escape(secret)}(?![A-Za-z0-9])", REDACTED, text)
    return text


def _has_check_digit(card: str) -> bool:
    """Luhn's, which nine in ten other numbers lack."""
    digits = [int(digit) for digit in card if digit.isdigit()]
    return (sum(digits[1::2]) + sum(sum(divmod(2 * digit, 10)) for digit in digits[::2])) % 10 == 0
