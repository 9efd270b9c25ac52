"""The part of the map step that holds a file's rows against what the file states about itself."""

from collections.abc import Iterable, Sequence

import polars as pl

from bundlekit.files.conversions import Conversion
from bundlekit.files.file import File
from bundlekit.mapping import Mapped
from bundlekit.proofs import Link, Prover, links_between
from bundlekit.reading import Notes
from bundlekit.reading.doubts import topic_of
from bundlekit.store import Typed
from bundlekit.values.frames import FILE, ROW


class FileProofs:
    """Follows the batches of some files that have one conversion. A file that states nothing costs nothing."""

    def __init__(self, conversion: Conversion, notes: Sequence[tuple[int, Notes]]) -> None:
        """`notes` has those of each file, after the number that its rows have in FILE."""
        self._conversion = conversion
        self._doubts = {at: {topic_of(doubt): doubt.rows for doubt in own.doubts} for at, own in notes if own.doubts}
        self._counting: dict[int, set[str]] = {at: set() for at in self._doubts}
        self._prover = None
        if conversion.form == "fields":
            given = conversion.shape, conversion.spellings, conversion.rules, conversion.proof, conversion.needs()
            self._prover = Prover(dict(notes), *given)

    @property
    def needs(self) -> list[str]:
        """The text columns that `checked` reads."""
        return list(dict.fromkeys([*self._conversion.needs(), *sorted(self._prover.needs if self._prover else ())]))

    def checked(self, text: pl.DataFrame) -> Mapped:
        """Map the next text rows, and take note of how they fit."""
        mapped, totals = self._conversion.apply(text), self._conversion.totals
        if self._prover:
            self._prover.see(text.filter(~pl.col(ROW).is_in(totals)) if totals else text, mapped)
        if self._doubts:
            counting = pl.concat(rows.select(FILE, ROW) for rows in (mapped.rows, mapped.errors))
            for (at,), rows in counting.filter(pl.col(FILE).is_in(list(self._doubts))).group_by(FILE):
                doubts = self._doubts[at].items()
                self._counting[at].update(topic for topic, own in doubts if rows[ROW].is_in(own).any())
        return mapped

    def note(self, at: int, typed: Typed) -> None:
        """Add what was found about one file to its record."""
        typed.doubts = tuple(sorted(self._counting.get(at, ())))
        typed.proof = self._prover.result(at) if self._prover else None


def balance_links(files: Iterable[File]) -> list[Link[File]]:
    """Return each statement of the files with the one before it."""
    proofs = ((file, file.current.stored.proof) for file in files if file.current)
    return links_between((file, _owner(file), period) for file, proof in proofs if proof for period in proof.periods)


def _owner(file: File) -> str | None:
    named = {account.id or account.name for account in file.accounts}
    return file.account or (named.pop() if len(named) == 1 else None)
