"""LaTeX in an answer, as text that a chat can show. Code and prices stay as they are."""

from collections.abc import Callable
from functools import cache
from typing import Any

import regex

from memory import Marks

# Braces, with any braces inside them.
_GROUP = r"(?P<group>\{(?:[^{}]|(?&group))*+\})"
# A formula between dollar signs or brackets, an environment, or a bare fraction, root or operator.
_FORMULA = Marks(
    r"(?<![\\$])\$\$(?P<tex>[^$`]+)\$\$(?!\$)|\\\[(?P<tex>[^`]+?)\\\]|\\\((?P<inline>[^`\n]+?)\\\)"
    # A price's sign has a space or a digit on the wrong side: "$2 or $3", "2$ or 3$".
    r"|(?<![\\$0-9A-Za-z])\$(?:(?P<inline>(?!\s)(?:\\.|[^$`\n])+?(?<!\s))| (?P<tex>[^$`\n]+) )\$(?![0-9A-Za-z_{(])"
    r"|(?P<tex>\\begin\{(?P<name>equation|align|aligned|gather|cases|[pb]matrix)\*?\}.*?\\end\{(?P=name)\*?\})"
    rf"|(?P<tex>\\(?:d?frac|sqrt|boxed){_GROUP}+|(?<=\d ?)\\[a-z]{{2,}}(?= ?\d))"
)
# A formula that is still being streamed, at the end of the text.
_UNFINISHED = Marks(
    r"(?:\$\$|\\[\[(])(?:(?!\n\n|\$\$|\\[\])]).)*\Z|(?<![\w$])\$(?!\d[\d.,]*[ .,][^\\]*\Z)[^$\n]*\Z|\\\w*\Z"
)
# What only mathematics has, and what only prose has.
_MATHS = regex.compile(r"\\[A-Za-z%,]|[\^=]|\b\w_")
_WORD = regex.compile(r"\p{L}{3}|^\W*$|^[^(]*[\w,] \w", regex.MULTILINE)
_SCRIPT = regex.compile(rf"(?<!\\)([\^_])\s*({_GROUP}|\\[A-Za-z]+|[^\s{{}}])")
_RAISED = str.maketrans("0123456789+-=()ni∘", "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁼⁽⁾ⁿⁱ°")
_LOWERED = str.maketrans("0123456789+-=()aeijknx", "₀₁₂₃₄₅₆₇₈₉₊₋₌₍₎ₐₑᵢⱼₖₙₓ")
_LONGEST = 2_000


class Formulas:
    """Converts one answer's formulas, and caches them: the answer is converted again as each chunk comes."""

    def __init__(self) -> None:
        self._as_text = cache(_as_text)

    def written_out(self, text: str, *, finished: bool) -> str:
        if "$" not in text and "\\" not in text:
            return text
        text = _FORMULA.replace(text, self._formula)
        return text if finished else _UNFINISHED.replace(text)

    def _formula(self, found: regex.Match[str]) -> str:
        tex = found["tex"] or found["inline"]
        is_maths = _MATHS.search(tex) or (found["inline"] and not _WORD.search(tex))
        if not is_maths or len(tex) > _LONGEST:
            return found[0]
        return self._as_text(tex) or found[0]


def _as_text(tex: str) -> str:
    """Write a formula in plain characters. Return nothing if it cannot be read."""
    tex = regex.sub(r"(?<!\\)%", r"\\%", " ".join(tex.split()))  # a model means per cent, and not a comment
    while _SCRIPT.search(tex):  # the library would write x^{n+1} as x^n+1
        tex = _SCRIPT.sub(lambda found: rf"\{'raised' if found[1] == '^' else 'lowered'}{{{found[2]}}}", tex)
    try:
        text = _converter()(tex)
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):  # what a missing argument raises
        return ""
    return "\n".join(" ".join(line.split()) for line in text.strip().splitlines())


@cache
def _converter() -> Callable[[str], str]:
    from pylatexenc import latex2text, latexwalker, macrospec

    def macro(write: Callable[..., str]) -> Callable[[Any, Any], str]:
        return lambda node, l2tobj: write(
            *(l2tobj.nodelist_to_text([each]).strip() if each else "" for each in node.nodeargd.argnlist)
        )

    # The library's own forms of these lose the grouping, or the argument.
    forms: dict[str, tuple[str, Callable[..., str]]] = {
        "raised": ("{", lambda text: _script(text, _RAISED, "^")),
        "lowered": ("{", lambda text: _script(text, _LOWERED, "_")),
        "sqrt": ("[{", lambda degree, text: f"{degree.translate(_RAISED)}√{_grouped(text)}"),
        "binom": ("{{", "C({}, {})".format),
        "pmod": ("{", "(mod {})".format),
        **dict.fromkeys(("frac", "dfrac", "tfrac"), ("{{", lambda top, low: f"{_grouped(top)}/{_grouped(low)}")),
        **dict.fromkeys(("boxed", "operatorname", "mathbf", "mathrm", "mathit", "boldsymbol"), ("{", str)),
    }
    signs = {"ge": "≥", "le": "≤", "ne": "≠", "implies": "⇒", "iff": "⇔", "lt": "<", "gt": ">", "bmod": "mod"}
    signs |= dict.fromkeys(("left", "right", "big", "Big", "bigl", "bigr", "displaystyle", "limits", "!"), "")
    reading, writing = latexwalker.get_default_latex_context_db(), latex2text.get_default_latex_context_db()
    reading.add_context_category(
        "chat", prepend=True, macros=[macrospec.MacroSpec(name, arguments) for name, (arguments, _) in forms.items()]
    )
    texts = {name: macro(write) for name, (_, write) in forms.items()} | signs
    writing.add_context_category("chat", prepend=True, macros=[latex2text.MacroTextSpec(*t) for t in texts.items()])
    writing.set_unknown_macro_spec(latex2text.MacroTextSpec("", lambda node: node.macroname))  # rather than nothing
    writer = latex2text.LatexNodes2Text(latex_context=writing, strict_latex_spaces=True)
    # It drops the space after a macro, as TeX does, but TeX puts its own around a sign.
    return lambda tex: str(
        writer.latex_to_text(regex.sub(r"(\\[A-Za-z]+) (?!\{)", _spaced(forms), tex), latex_context=reading)
    )


def _spaced(with_arguments: dict[str, Any]) -> Callable[[regex.Match[str]], str]:
    return lambda found: found[0] if found[1][1:] in with_arguments else f"{found[1]}{{}} "


def _script(text: str, letters: dict[int, int], sign: str) -> str:
    return text.translate(letters) if all(ord(each) in letters for each in text) else sign + _grouped(text)


def _grouped(text: str) -> str:
    return text if regex.fullmatch(r"[\d.,]+|\X[⁰¹²³⁴-₎]*|\p{L}{3,}", text) else f"({text})"
