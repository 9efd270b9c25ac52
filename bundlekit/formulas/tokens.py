"""Splits a formula into tokens, by MySQL's rules. There are no keywords, since a column may have any name."""

import re
from dataclasses import dataclass
from typing import Final, Literal, cast

from bundlekit.formulas.nodes import formula_error

Kind = Literal["text", "number", "word", "name", "mark", "end"]

# Web pages and word processors turn straight quotes and minus signs into these, and add invisible spaces.
_DOUBLE, _SINGLE, _DASHES, _SPACE = "“”„″", "‘’‚′", "−–", r"\s\u200b\ufeff"
_QUOTES: Final = f"'\"`{_DOUBLE}{_SINGLE}"
_MARKS: Final = re.escape(r"()[]{}<>+-*/%=!&|^~,;?#\\" + _DASHES)
_IN_WORD: Final = f"[^{_SPACE}{_QUOTES}{_MARKS}]"
_TOKEN: Final = re.compile(
    "|".join(
        [
            rf"(?P<space>[{_SPACE}]+|/\*.*?\*/|--(?=\s|$)[^\n]*)",
            r"""[Nn]?(?P<text>'(?>(?:[^'\\]|\\.|'')*)'|"(?>(?:[^"\\]|\\.|"")*)")""",
            rf"(?P<curly>[{_DOUBLE}](?:[^{_DOUBLE}]*[{_DOUBLE}]|[^\"]*\")|[{_SINGLE}](?:[^{_SINGLE}]*[{_SINGLE}]|[^']*'))",
            rf"(?P<name>(?:{_IN_WORD}*\.)?`(?>(?:[^`]|``)*)`)",
            rf"(?P<unclosed>[{_QUOTES}]|/\*)",
            rf"(?P<number>(?:[0-9]++\.?+[0-9]*+|\.[0-9]++)(?:[eE][-+]?[0-9]{{1,3}})?)(?!{_IN_WORD})",
            f"(?P<word>{_IN_WORD}+)",
            r"(?P<mark><=>|->>|<=|>=|<>|!=|==|&&|\|\||->|.)",
        ]
    ),
    re.DOTALL,
)
# Any other character after a backslash stands for itself. \% and \_ are left for LIKE.
_ESCAPES: Final = {"0": "\0", "b": "\b", "n": "\n", "r": "\r", "t": "\t", "Z": "\x1a", "%": r"\%", "_": r"\_"}


@dataclass(frozen=True)
class Token:
    kind: Kind
    """A name is in backticks; a word is bare, and may be a keyword, a function or a column."""
    text: str
    position: int

    @property
    def key(self) -> str:
        """What the token says as a keyword or operator."""
        return self.text.upper() if self.kind in ("word", "mark") else ""


def tokenize(formula: str) -> list[Token]:
    """Return the tokens after the leading =, and one for the end."""
    tokens = [_token(match) for match in _TOKEN.finditer(formula) if match.lastgroup != "space"]
    start = 1 if tokens and tokens[0].key == "=" else 0
    return [*tokens[start:], Token("end", "", len(formula.rstrip()))]


def _token(match: re.Match[str]) -> Token:
    kind, text = match.lastgroup, match[0]
    if kind == "unclosed":
        raise formula_error(f"This {text} is never closed.", match.string, match.start())
    if kind in ("text", "curly"):
        kind, text = "text", _unquoted(match[kind])
    elif kind == "name":
        prefix, _, quoted = text.partition("`")
        text = prefix + quoted[:-1].replace("``", "`")
    elif text in _DASHES:
        text = "-"
    return Token(cast(Kind, kind), text, match.start())


def _unquoted(literal: str) -> str:
    quote = literal[0]
    return re.sub(rf"(?s)\\(.)|{quote * 2}", lambda found: _ESCAPES.get(found[1], found[1] or quote), literal[1:-1])
