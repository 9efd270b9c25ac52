import json
from datetime import date
from decimal import Decimal

from hypothesis import given
from hypothesis import strategies as st

from bundlekit.values.json_text import JsonWriter, Number, json_text

DOCUMENTS = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(), inner, max_size=3),
    max_leaves=8,
)


@given(DOCUMENTS)
def test_plain_data_is_written_as_the_standard_library_writes_it(document):
    assert json_text(document) == json.dumps(document, ensure_ascii=False, separators=(",", ":"))
    assert JsonWriter(ascii_only=True, indent=2).write(document) == json.dumps(document, indent=2)


def test_numbers_keep_their_digits():
    values = [Number("1e3"), Decimal("1.10"), Decimal("1E-9"), Decimal("1E+999"), 0.1, Decimal("NaN"), date(2026, 3, 1)]

    assert json_text(values) == '[1e3,1.10,0.000000001,1E+999,0.1,"NaN","2026-03-01"]'
    assert JsonWriter(quote_decimals=True).write([Decimal("1.10"), 2]) == '["1.1",2]'
