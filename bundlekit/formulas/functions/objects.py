"""JSON objects as Snowflake builds them, and JSON_EXTRACT as MySQL reads them."""

import re
from collections.abc import Iterator, Sequence
from typing import Any, Final

import polars as pl

from bundlekit.formulas import conversions as to
from bundlekit.formulas import documents
from bundlekit.formulas.functions.texts import size, within_limit
from bundlekit.formulas.table import Condition, Constant, Text, function, operator
from bundlekit.formulas.values import CompileError, Scope, Value
from bundlekit.values.frames import per_distinct
from bundlekit.values.json_text import json_text

_STEP: Final = re.compile(
    r'\.(?P<key>[^.\[\]"*\s]+)|\."(?P<quoted>[^"]*)"|\[(?P<index>[0-9]{1,9}|last)\]|(?P<all>\[\*\])'
)
_TWICE: Final = "The object has this key already"
_MAX_COMPARED: Final = 100
_NO_OBJECT: Final = "Not a JSON object"

Members = Sequence[tuple[Value, pl.Expr]]


def _object(scope: Scope, members: Members) -> Value:
    pairs = [pl.concat_str(to.encoded(scope, key).expr, pl.lit(":"), value) for key, value in members]
    body = pl.concat_str(pairs, separator=",", ignore_nulls=True) if pairs else pl.lit("")
    text = pl.concat_str(pl.lit("{"), body, pl.lit("}"))
    return Value("json", scope.stage(text), members=tuple(members))


def _may_be_equal(key: Value, other: Value) -> bool:
    return key.constant is None or other.constant is None or key.constant == other.constant


def _refuse_twice(scope: Scope, members: Members, key: Value, value: pl.Expr) -> None:
    held = [(other.expr == key.expr) & json.is_not_null() for other, json in members if _may_be_equal(key, other)]
    if held:
        scope.refuse(pl.any_horizontal(held) & value.is_not_null(), _TWICE, key.expr)


def _construct(scope: Scope, parts: Sequence[Value], keep_null: bool) -> Value:
    if len(parts) % 2:
        raise CompileError("An object needs a value after each key.")
    distinct = len({key.constant for key in parts[::2]} - {None}) == len(parts) // 2
    if not distinct and len(parts) > 2 * _MAX_COMPARED:
        raise CompileError(f"An object of over {_MAX_COMPARED} pairs needs keys that are written out, each once.")
    members: list[tuple[Value, pl.Expr]] = []
    for name, value in zip(parts[::2], parts[1::2], strict=True):
        key, json = to.text(scope, name), to.encoded(scope, value).expr
        json = scope.stage(json.fill_null("null")) if keep_null else json
        _refuse_twice(scope, members, key, json)
        members.append((key, json))
    return _object(scope, members)


@function("OBJECT_CONSTRUCT(key, value, ...)", "OBJECT_CONSTRUCT('psp', 'adyen', 'ref', NULL)", '{"psp":"adyen"}')
def _object_construct(scope: Scope, *parts: Value) -> Value:
    """A JSON object, without the pairs that have a NULL."""
    return _construct(scope, parts, keep_null=False)


@function(
    "OBJECT_CONSTRUCT_KEEP_NULL(key, value, ...)",
    "OBJECT_CONSTRUCT_KEEP_NULL('ref', NULL)",
    '{"ref":null}',
    also="JSON_OBJECT",
)
def _object_construct_keep_null(scope: Scope, *parts: Value) -> Value:
    """A JSON object, in which a NULL value is null."""
    return _construct(scope, parts, keep_null=True)


@function("ARRAY_CONSTRUCT(value, ...)", "ARRAY_CONSTRUCT('a', 2, NULL)", '["a",2,null]', also="JSON_ARRAY")
def _array_construct(scope: Scope, *values: Value) -> Value:
    """A JSON array."""
    items = [to.encoded(scope, value).expr.fill_null("null") for value in values]
    body = pl.concat_str(items, separator=",") if items else pl.lit("")
    return Value("json", pl.concat_str(pl.lit("["), body, pl.lit("]")), elements=values)


def _edit(json: str | None, keys: list[str | None], keep: bool, added: str | None) -> str | None:
    """Keep or drop some keys of an object, and add the members of another. NULL if that would hold a key twice."""
    document = documents.load(json or "")
    if not isinstance(document, dict):
        return None
    kept = {key: value for key, value in document.items() if (key in keys) == keep}
    more = documents.load(added or "{}")
    return json_text(kept | more) if isinstance(more, dict) and not kept.keys() & more.keys() else None


def _edits(objects: pl.Series, keys: pl.Series, added: pl.Series, keep: bool) -> pl.Series:
    rows = pl.DataFrame({"json": objects, "keys": keys, "added": added}).to_struct()
    return per_distinct(rows, lambda some: pl.Series([_edit(**row, keep=keep) for row in some], dtype=pl.String))


def _edited(scope: Scope, source: Value, keys: Sequence[Value], keep: bool, added: Members = ()) -> Value:
    """Change an object that a column holds, whose keys the compiler can't know."""
    json = to.json(scope, source).expr
    scope.refuse(~json.str.starts_with("{"), _NO_OBJECT, json)
    edited = scope.program.call(_edits, [json, _listed(scope, keys), _object(scope, added).expr], keep)
    return Value("json", scope.checked(edited, _TWICE, json))


def _listed(scope: Scope, keys: Sequence[Value]) -> pl.Expr:
    return scope.stage(pl.concat_list(*(key.expr for key in keys), pl.lit(None, pl.String)))


def _with_keys(scope: Scope, members: Members, keys: Sequence[Value], keep: bool) -> Members:
    written = {key.constant for key in keys}
    if None not in written and all(key.constant is not None for key, _ in members):
        return [(key, json) for key, json in members if (key.constant in written) == keep]
    listed = _listed(scope, keys)
    return [(key, scope.stage(pl.when(listed.list.contains(key.expr) == keep).then(json))) for key, json in members]


@function(
    "OBJECT_INSERT(object, key, value[, update])",
    "OBJECT_INSERT(OBJECT_CONSTRUCT('a', 1), 'b', 2)",
    '{"a":1,"b":2}',
)
def _object_insert(scope: Scope, source: Value, key: Text, value: Value, update: Condition | None = None) -> Value:
    """The object with one more pair. A key that it has already is an error, unless update is TRUE."""
    json = to.encoded(scope, value).expr
    replaced = [Value("text", scope.stage(pl.when(update.expr).then(key.expr)))] if update else []
    if source.members is None:
        return _edited(scope, source, replaced, keep=False, added=[(key, json)])
    members = _with_keys(scope, source.members, replaced, keep=False) if update else source.members
    _refuse_twice(scope, members, key, json)
    return _object(scope, [*members, (key, json)])


def _select(scope: Scope, source: Value, keys: Sequence[Value], keep: bool) -> Value:
    if any(key.kind == "json" and key.elements is None for key in keys):
        raise CompileError("Give the keys one by one, or in ARRAY_CONSTRUCT.")
    listed = (each for key in keys for each in ((key,) if key.elements is None else key.elements))
    names = [to.text(scope, each) for each in listed]
    if source.members is None:
        return _edited(scope, source, names, keep)
    return _object(scope, _with_keys(scope, source.members, names, keep))


@function("OBJECT_PICK(object, key, ...)", "OBJECT_PICK(OBJECT_CONSTRUCT('a', 1, 'b', 2), 'b')", '{"b":2}')
def _object_pick(scope: Scope, source: Value, key: Value, *keys: Value) -> Value:
    """The object with these keys only."""
    return _select(scope, source, (key, *keys), keep=True)


@function("OBJECT_DELETE(object, key, ...)", "OBJECT_DELETE(OBJECT_CONSTRUCT('a', 1, 'b', 2), 'b')", '{"a":1}')
def _object_delete(scope: Scope, source: Value, key: Value, *keys: Value) -> Value:
    """The object without these keys."""
    return _select(scope, source, (key, *keys), keep=False)


@function("TO_JSON(value)", "TO_JSON(OBJECT_CONSTRUCT('qty', 2))", '{"qty":2}')
def _to_json(scope: Scope, value: Value) -> Value:
    """The value as JSON text."""
    json = to.encoded(scope, value).expr
    return Value("text", within_limit(scope, json, size(json)), is_json=True)


@function("PARSE_JSON(text)", "PARSE_JSON('[1, 2.50]')", "[1,2.50]")
def _parse_json(scope: Scope, value: Value) -> Value:
    """The JSON that the text holds."""
    return to.json(scope, value)


def _steps(path: str) -> tuple[str | int | None, ...]:
    """Return a path's keys and indexes, with None for every element of an array."""
    matches = list(_STEP.finditer(path))
    if path != "$" + "".join(match[0] for match in matches):
        raise CompileError(f"{path[:60]!r} is not a path such as '$.customer.email' or '$.lines[0].price'.")
    indexes = [match["index"] and int(match["index"].replace("last", "-1")) for match in matches]
    return tuple(
        match["key"] or match["quoted"] if index is None else index
        for match, index in zip(matches, indexes, strict=True)
    )


def _extract(document: Any, steps: tuple[str | int | None, ...], measure: bool) -> str:
    """Return the JSON at a path or its length, or '' if there is none."""
    found = [document]
    for step in steps:
        if isinstance(step, str):
            found = [each[step] for each in found if isinstance(each, dict) and step in each]
        else:
            arrays = [each if isinstance(each, list) else [each] for each in found]
            found = [item for array in arrays for item in (array if step is None else array[step:][:1])]
    if not found:
        return ""
    result = found if None in steps else found[0]
    return str(len(result) if isinstance(result, list | dict) else 1) if measure else json_text(result)


def _at_path(scope: Scope, value: Value, path: str, measure: bool) -> pl.Expr:
    source = value if value.kind in ("text", "json") else to.encoded(scope, value)
    found = scope.program.call(documents.each_document, [source.expr], _extract, _steps(path), measure)
    found = to.read(scope, source, found, documents.NOT_JSON)
    return pl.when(found != "").then(found)


@operator("->")
@function("JSON_EXTRACT(json, path)", """JSON_EXTRACT('{"lines": [{"price": 9.90}]}', '$.lines[0].price')""", "9.90")
def _json_extract(scope: Scope, value: Value, path: Constant) -> Value:
    """What stands at a path, or NULL. Used as text, a string has no quotes."""
    return Value("json", _at_path(scope, value, str(path.constant), measure=False))


@operator("->>")
@function("JSON_VALUE(json, path)", """JSON_VALUE('{"psp": "adyen"}', '$.psp')""", "adyen")
def _json_value(scope: Scope, value: Value, path: Constant) -> Value:
    """What stands at a path, as text."""
    return to.text(scope, Value("json", scope.stage(_json_extract(scope, value, path).expr)))


@function("JSON_UNQUOTE(json)", """JSON_UNQUOTE('"adyen"')""", "adyen")
def _json_unquote(scope: Scope, value: Value) -> Value:
    """A JSON string as text."""
    return to.text(scope, value) if value.kind != "text" else to.unquoted(scope, value)


@function("JSON_LENGTH(json[, path])", "JSON_LENGTH('[10, 20, 30]')", "3")
def _json_length(scope: Scope, value: Value, path: Constant | None = None) -> Value:
    """How many elements an array has, or keys an object."""
    return Value("integer", _at_path(scope, value, str(path.constant) if path else "$", measure=True).cast(pl.Int64))


def _texts(document: Any, keys: Sequence[str]) -> Iterator[str]:
    if isinstance(document, list):
        for element in document:
            yield from _texts(element, keys)
    elif isinstance(document, dict):
        for name, value in document.items():
            yield from _texts(value, keys[1:] if keys and name == keys[0] else keys)
    elif not keys and (text := documents.as_text(document)):
        yield text


def _joined(cells: pl.Series, separator: str, keys: Sequence[str]) -> pl.Series:
    def join(cell: str) -> str | None:
        document = documents.load(cell) if cell.startswith(("[", "{")) else documents.ABSENT
        return separator.join(_texts(cell if document is documents.ABSENT else document, keys)) or None

    return per_distinct(cells, lambda distinct: pl.Series(list(map(join, distinct)), dtype=pl.String))


@function("JSON_JOIN(json, separator[, key])", """JSON_JOIN('[{"sku": "A"}, {"sku": "B"}]', '+', 'sku')""", "A+B")
def _json_join(scope: Scope, value: Text, separator: Constant, key: Constant | None = None) -> Value:
    """Joins the values in an array or object, or those under a dotted key at any depth. Other text is one value."""
    keys = tuple(str(key.constant).split(".")) if key else ()
    joined = scope.program.call(_joined, [value.expr], str(separator.constant), keys)
    return Value("text", within_limit(scope, joined, size(joined)))
