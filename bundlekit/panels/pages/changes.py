"""What a dry run says would happen to a table."""

import polars as pl

from bundlekit.errors import Question
from bundlekit.output.display import counted
from bundlekit.panels.elements import Action, Child, el
from bundlekit.panels.parts import callout, figures, frame_table
from bundlekit.panels.state import PanelState
from bundlekit.tables.changes import Changes
from bundlekit.values.days import spans


def sizes(changes: Changes) -> str:
    return f"The table had {counted(changes.rows_before, 'row')} and now has {changes.rows_after:,}."


def preview(state: PanelState, changes: Changes, again: Action) -> Child:
    """Show a dry run. A question is shown alone, since its answer may settle other refusals, and then calls `again`."""
    refusals = sorted(changes.refused.values(), key=lambda error: not isinstance(error, Question))
    refusals = refusals[:1] if refusals and isinstance(refusals[0], Question) else refusals[:3]
    counts = {"Rows added": changes.added, "Changed": changes.changed, "Removed": changes.removed}
    heights = {"Table before": changes.rows_before, "Table after": changes.rows_after}
    moved, failed = any(counts.values()), sum(changes.failed.values())
    warnings = [
        len(changes.refused) > len(refusals) and f"{counted(len(changes.refused), 'file')} would be refused in all.",
        bool(failed) and f"{counted(failed, 'row')} would fail, in {', '.join(list(changes.failed)[:5])}.",
        bool(changes.emptied_days) and f"Days left without rows: {spans(changes.emptied_days)}.",
    ]
    return [
        [state.problem(error, again) for error in refusals],
        [callout("warn", el("p", text)) for text in warnings if text],
        (moved or not refusals) and figures((name, number, "") for name, number in (counts | heights).items()),
        moved and (el("h4", "Totals"), frame_table(pl.DataFrame(changes.totals()))),
        moved and (el("h4", "Some of the changes"), frame_table(pl.DataFrame(changes.examples()))),
    ]
