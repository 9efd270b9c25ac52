"""XML documents, such as CAMT bank statements.

An element's attributes are `@name` and, beside attributes or children, its text is `#text`. In a column's name the
`#text` is left out, so `<Amt Ccy="EUR">5</Amt>` gives `Amt` and `Amt.@Ccy`.
"""

import re
from collections import Counter
from collections.abc import Iterator
from typing import Any
from xml.etree.ElementTree import Element, ParseError

from defusedxml import DefusedXmlException
from defusedxml.ElementTree import fromstring

from bundlekit.errors import Answer, Question, ReadError, Remedy, closest
from bundlekit.reading import limits
from bundlekit.reading.formats import camt
from bundlekit.reading.formats.records import flattened, read_records
from bundlekit.reading.source import Text
from bundlekit.reading.table import TextTable
from bundlekit.settings.models import ReadSettings

Path = tuple[str, ...]

_DECLARED = re.compile(rb"<\?xml[^>]*encoding=[\"']([\w-]+)")


def parse_xml(content: str | bytes) -> Element:
    try:
        return fromstring(content)
    except DefusedXmlException:
        raise ReadError("it declares XML entities, which can reach outside the file. Export it without them.") from None
    except (ParseError, ValueError, LookupError) as error:
        raise ReadError(f"it is cut off, or no valid XML: {error}. Download it again.") from None


def read_xml(text: Text, settings: ReadSettings) -> TextTable:
    source = text.source
    source.check_document_size()
    if settings.encoding is None and _DECLARED.match(source.head):
        with source.open() as stream:
            root = parse_xml(stream.read())
    else:
        root = parse_xml(text.read().lstrip())
    most = _most_per_parent(root)
    if root.tag.lower() in ("error", "errorresponse"):
        message = " ".join(" ".join(root.itertext()).split())[:200]
        raise ReadError(f"it holds an error message in place of data: {message}. Export it again.")
    if "Workbook" in root.tag and ("Workbook", "Worksheet") in most:
        raise ReadError("it is an Excel 2003 XML spreadsheet. Save it as xlsx or CSV.")
    known = next(((*path, *camt.ENTRIES[path[-1]]) for path in most if path[-1] in camt.ENTRIES), None)
    path = _given_path(settings.records, most, known) if settings.records else known or _records_path(most)
    arrays = {each for each, count in most.items() if count > 1}
    rows = list(_rows(root, path, 1, {}, arrays))
    table = read_records(lambda: rows, {"format": "xml", "records": ".".join(path)}, settings.decimal)
    if known:
        # ISO 20022 prescribes a decimal point.
        table.typed = dict.fromkeys(range(len(table.columns)), (".",))
        if path == known:
            table.notes["statements"] = camt.statements_in(root.iterfind("/".join(known[1:-1])))
    return table


def _local(name: str) -> str:
    return name.rpartition("}")[2]


def _most_per_parent(root: Element) -> dict[Path, int]:
    """Drop the namespaces. Return, for each path to elements with children or attributes, how often it repeats."""
    root.tag = _local(root.tag)
    most: dict[Path, int] = {(root.tag,): 1}
    pending: list[tuple[Element, Path]] = [(root, (root.tag,))]
    while pending:
        element, path = pending.pop()
        if len(path) >= limits.DEPTH and len(element):
            raise limits.too_deep()
        for child in element:
            child.tag = _local(child.tag)
        counts = Counter(child.tag for child in element)
        for child in element:
            if len(child) or child.attrib:
                most[*path, child.tag] = max(most.get((*path, child.tag), 0), counts[child.tag])
                pending.append((child, (*path, child.tag)))
        limits.check_columns(len(most) // 10)
    return most


def _records_path(most: dict[Path, int]) -> Path:
    """Return the outermost element that repeats or, if none does, the first that is more than a wrapper."""
    repeated = [path for path, count in most.items() if count > 1]
    outermost = [path for path in repeated if not any(most[path[:end]] > 1 for end in range(1, len(path)))]
    if len(outermost) > 1:
        outermost = [path for path in outermost if not path[-1].lower().startswith("column")] or outermost
    if len(outermost) > 1:
        paths = [".".join(path) for path in outermost[:20]]
        raise Question(
            "it holds several lists of records.",
            Remedy("Choose one", "read.records", choices=tuple(paths)),
            answers=tuple(Answer(path, "read.records", path) for path in paths),
        )
    path = outermost[0] if outermost else min(most, key=len)
    # A list with one record repeats nothing, but its name still shows: orders holds order.
    members = (each for each in most if len(each) > 1 and (each[-2].lower() == f"{each[-1].lower()}s" or _is_row(each)))
    member = min(members, key=len, default=None)
    if member and (not outermost or path[: len(member)] == member):
        return member
    children = [each for each in most if len(each) == 2]
    return children[0] if not outermost and len(children) == 1 else path


def _is_row(path: Path) -> bool:
    return path[-1].lower() in ("row", "record", "entry")


def _given_path(records: str, most: dict[Path, int], known: Path | None) -> Path:
    wanted = tuple(name.rpartition(":")[2] for name in re.split(r"[./]", records) if name)
    found = [path for path in (*most, *([known] if known else [])) if path[len(path) - len(wanted) :] == wanted]
    if not found:
        hint = closest(wanted[-1], (path[-1] for path in most))
        raise ReadError(
            f"it has no element {records!r} to take the records from.{hint}", Remedy("Correct the path", "read.records")
        )
    return min(found, key=len)


def _value(element: Element) -> Any:
    text = (element.text or "").strip() or None
    attributes = {f"@{_local(name)}": value for name, value in element.items() if "XMLSchema-instance" not in name}
    if not attributes and not len(element):
        return text
    groups: dict[str, list[Any]] = {}
    for child in element:
        groups.setdefault(child.tag, []).append(_value(child))
    children = {tag: values if len(values) > 1 else values[0] for tag, values in groups.items()}
    return ({"#text": text} if text else {}) | attributes | children


def _cells(value: Any, path: Path, arrays: set[Path], prefix: str = "") -> dict[str, str | None]:
    """Flatten an element. One that repeats elsewhere in the file is also given as an array of one."""
    if not isinstance(value, dict):
        return flattened({prefix[:-1] or path[-1]: value})
    row: dict[str, str | None] = {}
    for name, child in value.items():
        if name == "#text":
            row[prefix[:-1] or path[-1]] = child
            continue
        if isinstance(child, dict) and "#text" not in child and (*path, name) in arrays:
            row |= flattened({prefix + name: [child]})
        row |= _cells(child, (*path, name), arrays, f"{prefix}{name}.")
    return row


def _rows(
    element: Element, path: Path, depth: int, inherited: dict[str, str | None], arrays: set[Path]
) -> Iterator[dict[str, str | None]]:
    """Yield each record, followed by the simple values of the elements around it."""
    if depth == len(path):
        value = _value(element)
        own = _cells(value, path, arrays) if value is not None or depth > 1 else {}
        if own:
            yield own | {name: text for name, text in inherited.items() if name not in own}
        return
    counts = Counter(child.tag for child in element)
    around = Element(element.tag, element.attrib)
    around.extend(child for child in element if child.tag != path[depth] and counts[child.tag] == 1)
    values = _cells(_value(around) or {}, path[:depth], set(), f"{element.tag}.")
    inherited = {name: text for name, text in values.items() if type(text) is str} | inherited
    for child in element:
        if child.tag == path[depth]:
            yield from _rows(child, path, depth + 1, inherited, arrays)
