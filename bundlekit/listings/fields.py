"""A datastream's columns and fields, as its last file has them. This reads the catalog alone."""

from bundlekit.context.context import Context
from bundlekit.files.file_set import shape_of
from bundlekit.reading import Shape


def last_shape(context: Context, name: str) -> Shape | None:
    catalog = context.store.catalog
    files = [file for file in catalog.files(name) if file.status != "Deleted" and file.rows]
    if not (files and (reading := files[-1].reading) and (state := catalog.state(name))):
        return None
    return shape_of(catalog.derived(state.id, "shape")[reading.shape])


def mapped_fields(context: Context, name: str) -> dict[str, str]:
    """Return the fields that a datastream fills, each with its column or formula. A bundle has its members' too."""
    rules, bundle = context.rules(name, last_shape(context, name)), context.written(name).bundle
    members = bundle.datastreams if bundle and bundle.apply_mapping else ()
    taken = {field: "its members" for member in members for field in mapped_fields(context, member)}
    return taken | {field: rules.mapping.get(field, "iterations") for field in rules.targets}


def has_date_key(context: Context, name: str) -> bool:
    """Without a mapping and without a file it can't be told, which counts as yes."""
    shape = last_shape(context, name)
    rules = context.rules(name, shape)
    if context.written(name).bundle or not (rules.mapped or shape):
        return True
    return rules.has_date_key if rules.mapped or not shape else shape.find(rules.date_key or "Date") is not None
