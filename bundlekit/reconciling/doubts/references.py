"""Finds the pairs in which a row refers to a number that the other lacks, such as an order that is in no file."""

from collections.abc import Callable, Iterator, Sequence
from typing import Final

import numpy as np
import polars as pl

from bundlekit.reconciling.columns import ORIGIN, SIDES, Mask, Positions
from bundlekit.reconciling.doubts.ids import TEXTS
from bundlekit.reconciling.doubts.keys import RowKeys
from bundlekit.reconciling.doubts.pairs import Pairs
from bundlekit.settings.reconciliations import RuleSettings

_NOUNS: Final = "order|invoice|inv|bestellung|bestell|auftrag|rechnungs?|commande|facture|pedido|factura"
_CITED: Final = rf"(?i)(#|\b({_NOUNS})[ .:#-]*((no|nr|number|nummer|id)[ .:#]*)?)([a-z]+-?)?[0-9]{{2}}[\w/-]*"
_FEWEST_OF_ANOTHER_NUMBERING: Final = 3


def refer_elsewhere(pairs: Pairs, earlier: Callable[[], Pairs], rules: Sequence[RuleSettings], keys: RowKeys) -> Mask:
    """A reference counts unless it differs in most pairs of two datastreams, which then number their rows apart."""
    found = np.zeros(len(pairs), np.bool_)
    for at, differs in enumerate(_differences(pairs, rules, keys)):
        if differs.any():
            others = earlier().latest()
            among = np.concatenate([differs, list(_differences(others, rules, keys))[at]])
            origins = pl.concat(some.values(ORIGIN) for some in (pairs, others)).with_columns(differs=among)
            count = pl.sum("differs").over(SIDES)
            is_usual = (count >= _FEWEST_OF_ANOTHER_NUMBERING) & (2 * count > pl.len().over(SIDES))
            found |= differs & ~origins.select(is_usual).to_series().to_numpy()[: len(pairs)]
    return found


def _differences(pairs: Pairs, rules: Sequence[RuleSettings], keys: RowKeys) -> Iterator[Mask]:
    """Mark for each place in which a row may refer to another the pairs where that isn't the other row."""
    for rule in rules:
        # Two rows' own ids always differ, and a description has numbers for any reason.
        is_about_ids = "description" not in f"{rule.left} {rule.right}".casefold()
        if rule.how == "equal" and is_about_ids and not rule.left == rule.right == "transactionid":
            yield _disjoint(keys.of(rule, "left", pairs.left), keys.of(rule, "right", pairs.right))
    rows, left, right = pairs.rows, pairs.rows[: pairs.first_right], pairs.rows[pairs.first_right :]
    for own, other, side, other_side in (
        (pairs.left, pairs.right, left, right),
        (pairs.right, pairs.left, right, left),
    ):
        yield _cites_another(rows, own, other)
        if "order_id" in rows:
            orders, ids = rows["order_id"].gather(own), other_side["transactionid"]
            names_ids = bool(orders.count()) and side["order_id"].is_in(ids.drop_nulls().implode()).any()
            yield _disjoint(orders, _joined(rows, other, "order_id", *["transactionid"] * names_ids))


def _cites_another(rows: pl.DataFrame, own: Positions, other: Positions) -> Mask:
    """Tell whether a text such as "Invoice 117" is about neither its own row nor the other."""
    texts = _joined(rows, own, "reference", "description")
    found: Mask = texts.str.contains(_CITED).to_numpy().copy()
    cited = texts.filter(found).str.extract_all(_CITED).list.join(" ")
    is_itself = _shares_a_number(cited, _joined(rows, own[found], "transactionid", "order_id"))
    found[found] = _disjoint(cited, _joined(rows, other[found], "transactionid", *TEXTS)) & ~is_itself
    return found


def _joined(rows: pl.DataFrame, chosen: Positions, *fields: str) -> pl.Series:
    texts = (pl.col(name).gather(chosen) for name in fields if name in rows)
    return rows.select(pl.concat_str(texts, separator=" ", ignore_nulls=True)).to_series()


def _disjoint(one: pl.Series, other: pl.Series) -> Mask:
    """Tell whether two texts both have numbers, and none in common."""
    both: Mask = (one.str.contains("[0-9]") & other.str.contains("[0-9]")).fill_null(False).to_numpy().copy()
    both[both] = ~_shares_a_number(one.filter(both), other.filter(both))
    return both


def _shares_a_number(one: pl.Series, other: pl.Series) -> Mask:
    """`#1002`, `FW1002`, `01002` and `2026-1002` all have the number 1002."""
    texts = pl.all().str.to_lowercase().str.replace_all(r"\b(?:19|20)[0-9]{2}[-/]([0-9])", "${1}")
    numbers = texts.str.replace_all(r"\b[a-z]*0*([0-9]+)\b", "${1}").str.extract_all("[a-z]*[0-9][a-z0-9]*")
    shared = pl.DataFrame({"one": one, "other": other}).select(numbers)
    return (shared["one"].list.set_intersection(shared["other"]).list.len() > 0).to_numpy()
