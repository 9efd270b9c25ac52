"""Proposes a mapping for one of a datastream's files, or for any path."""

from pathlib import Path

from bundlekit.context.context import Context
from bundlekit.files.preview import FileOrPath, details
from bundlekit.proposals import SAMPLE_ROWS, FileSample, Suggestion, suggest


def suggest_mapping(context: Context, name: str, source: FileOrPath) -> Suggestion:
    file, written = details(context, name, source, SAMPLE_ROWS), context.written(name)
    sample = FileSample(file.shape, file.notes, file.text.collect(), written.read, whole=file.rows <= SAMPLE_ROWS)
    ref = file.stored.id if file.stored else str(Path(str(source)).expanduser().absolute())
    return suggest(sample, written, context.settings.field_types, context.folder, file.name, ref)
