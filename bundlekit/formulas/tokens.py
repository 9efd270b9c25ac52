"""Splits a formula into tokens, by sqlglot's rules for MySQL."""

import re
from dataclasses import dataclass
from typing import ClassVar, Final, Literal

from sqlglot.dialects.mysql import MySQL
from sqlglot.errors import TokenError
from sqlglot.tokenizer_core import TokenType
from sqlglot.tokens import Tokenizer

from bundlekit.formulas.nodes import formula_error

_QUOTED: Final = re.compile(
    r"""(?P<straight>'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|`[^`]*`|/\*.*?\*/|--\s[^\n]*)"""
    r"""|(?P<curly>[“”„″][^“”„″]*[“”„″]|[‘’‚′][^‘’‚′]*[‘’‚′]|[“”„″][^"]*"|[‘’‚′][^']*')"""
    r"""|(?P<open>['"`“”„″‘’‚′]|/\*)|(?P<dash>[−–])|(?P<invisible>[\u200b\ufeff])""",
    re.DOTALL,
)
_NUMBER: Final = re.compile(r"(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]{1,3})?")
# No text of a formula holds this noncharacter, so curly quotes of any kind can become it.
_CURLY: Final = "\ufdd0"


class _Tokenizer(MySQL.Tokenizer):
    """Knows no keywords, since a column may have any name, and lets names hold dots, colons and @."""

    QUOTES: ClassVar = ["'", '"', _CURLY]
    COMMENTS: ClassVar = ["--", ("/*", "*/")]
    SINGLE_TOKENS: ClassVar = {
        **{mark: kind for mark, kind in Tokenizer.SINGLE_TOKENS.items() if mark not in ".:@"},
        _CURLY: TokenType.UNKNOWN,
    }
    KEYWORDS: ClassVar = {
        mark: Tokenizer.KEYWORDS[mark] for mark in ["<=", ">=", "<>", "!=", "<=>", "==", "&&", "||", "->", "->>"]
    }
    BIT_STRINGS: ClassVar = []
    HEX_STRINGS: ClassVar = []


@dataclass(frozen=True)
class Token:
    kind: Literal["text", "number", "word", "name", "mark", "end"]
    """A name is in backticks; a word is bare, and may be a keyword, a function or a column."""
    text: str
    position: int

    @property
    def key(self) -> str:
        """What the token says as a keyword or operator."""
        return self.text.upper() if self.kind in ("word", "mark") else ""


def tokenize(formula: str) -> list[Token]:
    """Return the tokens after the leading =, and one for the end."""
    try:
        found = _Tokenizer(dialect="mysql").tokenize(_straightened(formula))
    except TokenError:
        raise formula_error("This can't be read.", formula, 0) from None
    tokens: list[Token] = []
    for each in found:
        token = Token(_kind(each.token_type, each.text), each.text, each.start)
        if token.kind == "name" and tokens and tokens[-1].kind == "word" and tokens[-1].text.endswith("."):
            prefix = tokens.pop()
            token = Token("name", prefix.text + token.text, prefix.position)
        tokens.append(token)
    start = 1 if tokens and tokens[0].key == "=" else 0
    return [*tokens[start:], Token("end", "", len(formula.rstrip()))]


def _kind(token_type: TokenType, text: str) -> Literal["text", "number", "word", "name", "mark"]:
    if token_type in (TokenType.STRING, TokenType.NATIONAL_STRING):
        return "text"
    if token_type == TokenType.IDENTIFIER:
        return "name"
    if _NUMBER.fullmatch(text):
        return "number"
    return "word" if token_type == TokenType.VAR else "mark"


def _straightened(formula: str) -> str:
    """Undo what a web page or word processor does to quotes and minus signs, keeping every position."""

    def plain(match: re.Match[str]) -> str:
        if match.lastgroup == "open":
            raise formula_error(f"This {match[0]} is never closed.", formula, match.start())
        if match.lastgroup == "curly":
            return _CURLY + match[0][1:-1] + _CURLY
        return {"dash": "-", "invisible": " "}.get(match.lastgroup or "", match[0])

    return _QUOTED.sub(plain, formula)
