"""`how: contains`: a text holds a key as a whole word, in any letter case.

Keys and texts are cut into words, and joined on runs of words. Only the pairs that this finds are compared as text.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Final

import numpy as np
import numpy.typing as npt
import polars as pl

from bundlekit.reconciling.columns import CURRENCY_CODE, KEY, Mask, Positions, SideName
from bundlekit.reconciling.rules.grouping import Candidates, Found, first_equal
from bundlekit.settings.reconciliations import RuleSettings

_WORD: Final = r"\w+"
_MIXER: Final = np.uint64(0x9E3779B97F4A7C15)


def match_contained(candidates: Candidates, rule: RuleSettings) -> Found:
    """A text that holds several keys matches none of them."""
    rows = candidates.rows.select(pl.col(KEY).str.to_lowercase(), CURRENCY_CODE)
    left, right = np.arange(candidates.left), np.arange(candidates.left, rows.height)
    keys, texts = (right, left) if rule.text_is_left else (left, right)
    groups, currencies = keys[first_equal(rows[keys])], rows[CURRENCY_CODE].to_numpy()
    distinct = keys[groups == keys]
    pairs = contained(rows[KEY][distinct], rows[KEY][texts])
    key, text = distinct[pairs["key"].to_numpy()], texts[pairs["text"].to_numpy()]
    is_foreign = currencies[key] != currencies[text]
    foreign = np.concatenate([keys[np.isin(groups, key[is_foreign])], text[is_foreign]])
    key, text = key[~is_foreign], text[~is_foreign]
    is_clear = np.bincount(text, minlength=rows.height)[text] == 1
    is_taken = np.isin(groups, key[is_clear])
    return Found(
        np.concatenate([keys[is_taken], text[is_clear]]),
        np.concatenate([groups[is_taken], key[is_clear]]),
        pl.col(KEY).str.to_lowercase(),
        ambiguous=np.concatenate([keys[np.isin(groups, key[~is_clear])], text[~is_clear]]),
        other_currency=foreign,
    )


def has_text(rule: RuleSettings, side: SideName) -> bool:
    return rule.text_is_left == (side == "left")


def text_holds_key(left: pl.Expr, right: pl.Expr, rule: RuleSettings) -> pl.Expr:
    return holds(left, right) if rule.text_is_left else holds(right, left)


def holds(text: pl.Expr, key: pl.Expr) -> pl.Expr:
    return (key != "") & _holds_as_words(text.str.to_lowercase(), key.str.to_lowercase())


def holds_any(texts: pl.Series, keys: pl.Series) -> Mask:
    distinct = texts.drop_nulls().unique()
    lowered = distinct.str.to_lowercase()
    if 100 * len(distinct) < len(keys):
        # Looking for a few words in the keys is quicker than cutting all keys into words.
        words = lowered.str.extract_all(_WORD).explode().drop_nulls()
        searched = keys if all(word.isascii() for word in words) else keys.str.to_lowercase()
        is_near = pl.lit(searched).str.contains_any(pl.lit(words).implode(), ascii_case_insensitive=True)
        keys = keys.filter(pl.select(is_near).to_series())
    holding = distinct.gather(contained(keys.drop_nulls().str.to_lowercase().unique(), lowered)["text"])
    return texts.is_in(holding.implode()).fill_null(False).to_numpy()


def contained(keys: pl.Series, texts: pl.Series) -> pl.DataFrame:
    """Return the positions `key` and `text` of each key and text that holds it."""
    none = pl.DataFrame(schema={"key": pl.Int64, "text": pl.Int64})
    pairs = pl.concat([none, *_with_the_same_words(_Words.of(keys), _Words.of(texts))]).unique()
    pairs = pairs.with_columns(word=keys.gather(pairs["key"]), words=texts.gather(pairs["text"]))
    # Most keys stand between spaces, which is quicker to see.
    is_plain = pairs.select((" " + pl.col("words") + " ").str.contains(" " + pl.col("word") + " ", literal=True))
    rest = pairs.filter(~is_plain.to_series()).filter(_holds_as_words(pl.col("words"), pl.col("word")))
    return pl.concat([pairs.filter(is_plain.to_series()), rest]).select("key", "text")


@dataclass(frozen=True)
class _Words:
    """The words of all rows, one after another."""

    hashes: npt.NDArray[np.uint64]
    rows: Positions
    ends: Positions
    """For each word, the position after the last word of its row."""
    starts: Positions
    """The position of each row's first word, for the rows that have one."""

    @staticmethod
    def of(texts: pl.Series) -> "_Words":
        words = texts.str.extract_all(_WORD)
        counts = words.list.len().to_numpy().astype(np.int64)
        owners, ends = np.repeat(np.arange(len(texts)), counts), np.cumsum(counts)
        hashes = words.filter(counts > 0).explode().hash().to_numpy()
        return _Words(hashes, owners, ends[owners], (ends - counts)[counts > 0])


def _with_the_same_words(keys: _Words, texts: _Words) -> Iterator[pl.DataFrame]:
    """Follow all keys word by word, from each word of the texts, for as long as some key starts that way."""
    key_at, text_at = keys.starts, np.arange(len(texts.hashes))
    key_run, text_run = keys.hashes[key_at], texts.hashes
    while len(key_at) and len(text_at):
        goes_on = pl.Series(text_run).is_in(pl.Series(key_run).implode()).to_numpy()
        text_at, text_run = text_at[goes_on], text_run[goes_on]
        is_whole = key_at + 1 == keys.ends[key_at]
        whole = pl.DataFrame({"run": key_run[is_whole], "key": keys.rows[key_at[is_whole]]})
        yield whole.join(pl.DataFrame({"run": text_run, "text": texts.rows[text_at]}), on="run").drop("run")
        has_more = text_at + 1 < texts.ends[text_at]
        key_at, text_at = key_at[~is_whole] + 1, text_at[has_more] + 1
        key_run = key_run[~is_whole] * _MIXER + keys.hashes[key_at]
        text_run = text_run[has_more] * _MIXER + texts.hashes[text_at]


def _holds_as_words(text: pl.Expr, key: pl.Expr) -> pl.Expr:
    """Marks around each word keep a key from ending in the middle of one."""
    text, key = (one.str.replace_all(_WORD, "\x02${0}\x03") for one in (text, key))
    return text.str.contains(key, literal=True)
