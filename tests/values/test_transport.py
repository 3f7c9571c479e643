import base64
import contextlib
import io
import itertools
import json
import subprocess
import sys
from collections import UserString
from decimal import Decimal
from fractions import Fraction
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays
from scipy import sparse

from grader import values
from grader.limits import Limits
from grader.values import BadValue, Rule, ValueTooLarge, decode, encode, observe, to_python
from tests.values.helpers import LIMITS, sent

SMALL = Limits(value_mb=1)
RULES = [Rule(), Rule(at_most=1), *(Rule(up_to=kind) for kind in ("order", "relabeling", "sign"))]
SCALARS = st.one_of(
    st.none(), st.booleans(), st.integers(), st.floats(), st.text(max_size=3),
    st.binary(max_size=2), st.complex_numbers(), st.just(10**400),
)  # fmt: skip
DTYPES = st.sampled_from(["?", "i1", "u8", ">i8", "f2", "f4", "f8", "c8", "U2", "M8[us]", "m8[us]"])
SHAPES = arrays.array_shapes(min_dims=0, min_side=0, max_side=5)
COLUMNS = st.lists(SCALARS, min_size=3, max_size=3).map(lambda cells: np.array(cells, object))
COLUMNS |= arrays.arrays(st.sampled_from(["i8", "f4", "U2", "?"]), 3)
INDEXES = st.none() | COLUMNS.map(lambda labels: pd.Index(labels, dtype=object))
OBJECTS = st.recursive(
    SCALARS
    | arrays.arrays(DTYPES, SHAPES)
    | st.sets(SCALARS, max_size=3)
    | st.builds(lambda cells, index: pd.Series(cells, index, object), COLUMNS, INDEXES)
    | st.builds(lambda a, b: pd.DataFrame({"a": a, 1: b}, dtype=object), COLUMNS, COLUMNS),
    lambda inner: st.lists(inner, max_size=5) | st.dictionaries(SCALARS, inner, max_size=2),
    max_leaves=6,
)


def use(got, expected):
    to_python(got), values.is_placeholder(got), values.unusable(got)
    assert len(values.preview(got)) <= 400
    for rule in RULES:
        values.compare(got, expected, rule)
        values.diagnose([got] * 3, [expected, got, expected], rule)
    if svg := values.picture(got, expected):
        ElementTree.fromstring(svg)
    with contextlib.suppress(BadValue):
        values.compare(got, *values.calibrate([got, expected])[:1])


@settings(max_examples=60)
@given(OBJECTS, OBJECTS)
def test_any_value_survives_the_trip_and_matches_itself(obj, other):
    value = sent(obj)
    assert encode(value) == encode(observe(obj, LIMITS))
    for rule in (Rule(), Rule(up_to="order"), Rule(up_to="sign")):
        assert values.compare(value, sent(obj), rule) is None
    use(value, sent(other))


@settings(max_examples=60)
@given(st.data(), arrays.array_shapes(max_dims=2, max_side=6))
def test_any_two_arrays_of_one_shape_can_be_explained(data, shape):
    use(*(sent(data.draw(arrays.arrays(DTYPES, shape))) for _ in range(2)))


def test_altered_text_is_refused_or_harmless():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"a": [1.5, 2], "b": ["x", None]}, index=[("p", 1), ("q", 2)])
    originals = [frame, frame["a"], sparse.eye_array(999), {1: {2j, b"x"}}, np.eye(3), ["a"] * 8]
    originals += [set(range(9)), {(str(n), "a"): n for n in range(100)}]
    texts = [encode(sent(obj)) for obj in originals]
    texts.append('["model",["dict","loss","mse"],["Dense",["dict","units",1]]]')
    spares = [None, -1, 0, 2, 10**30, 0.5, "set", "array", "dict", [], {}, [3], ["..."], ["array"]]
    spares += [["opaque", "x"], *map(json.loads, texts)]
    accepted = 0
    for text in texts * 80:
        node = tree = json.loads(text)
        while isinstance(child := node[place := rng.integers(len(node))], list) and child:
            if rng.random() < 0.4:
                break
            node = child
        node[place] = spares[rng.integers(len(spares))]
        try:
            value = decode(json.dumps(tree), SMALL)
        except BadValue:
            continue
        accepted += 1
        use(value, decode(text, SMALL))
    assert accepted > 50


def npy(shape, descr="<f8"):
    file = io.BytesIO()
    header = {"descr": descr, "fortran_order": False, "shape": shape}
    np.lib.format.write_array_header_1_0(file, header)
    return json.dumps(["npy", base64.b64encode(file.getvalue()).decode(), []])


BAD = ["", "{}", "[]", "[" * 50_000, "9" * 5000, npy((10**7,)), npy((0, 10**15)), npy((1,), "|O")]
BAD += [npy((2,)), '["frame",1000000000,null,null]', '["strings",[0,99999999],[],[]]', " " * 2**22]


@pytest.mark.parametrize("text", BAD, ids=range(len(BAD)))
def test_bad_text_is_refused(text):
    with pytest.raises(BadValue):
        decode(text, SMALL)


def doubled(wrap):
    value = 1.0
    for _ in range(19):
        value = wrap(value)
    return value


def test_large_values_are_refused():
    cycle = []
    cycle.append(cycle)
    for obj in (
        cycle,
        range(10**30),
        "x" * 2**21,
        itertools.islice(itertools.count(), 10**6),
        (np.zeros(1000) for _ in range(10**4)),
        np.broadcast_to(0.0, (10**4, 10**3)),
        np.empty((10**12, 0)),
        doubled(lambda inner: [inner, inner]),
        doubled(lambda inner: {1: inner, 2: inner}),
    ):
        with pytest.raises(ValueTooLarge, match=r"value_mb|value_depth"):
            observe(obj, SMALL)


def test_judges_get_natural_forms():
    for obj in (1, "a", [1, 2.5], [(1, 2)] * 9, tuple(range(9)), {"a": {1}, (1, 2): None}):
        assert repr(to_python(sent(obj))) == repr(obj)
    assert type(to_python(sent(np.float32(1)))) is float
    assert to_python(sent(np.eye(2, dtype="f4"))).dtype == "f4"
    frame = pd.DataFrame({"a": [1.5, 2], "b": [1, 2]}, index=[5, 3])
    pd.testing.assert_frame_equal(to_python(sent(frame)), frame, check_column_type=False)
    pd.testing.assert_series_equal(to_python(sent(frame["a"])), frame["a"])


def test_a_value_is_a_snapshot():
    data = np.zeros(2)
    value = observe(data, LIMITS)
    data += 1
    assert not to_python(value).any()


def test_placeholders_and_unusable_keys():
    assert values.is_placeholder(sent([...])) and not values.is_placeholder(sent([1]))
    for obj, words in [(None, "`None`"), ([], "empty"), ("", "empty"), ([1, ...], "placeholder")]:
        assert words in values.unusable(sent(obj))
    assert "`object`" in values.unusable(sent({"a": object()}))
    assert "nothing but" in values.unusable(sent((None, None)))
    assert values.unusable(sent([0, None])) is None


def test_observing_imports_no_heavy_library():
    script = (
        "import sys; from grader import values, limits;"
        "values.observe([object(), {1: 2.0}], limits.Limits());"
        "print({'pandas', 'scipy', 'tensorflow', 'keras', 'pydantic'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "set()"


def test_any_library_s_array_is_an_array():
    class Labelled:
        def __init__(self, cells, shape):
            self.cells, self.shape = cells, shape

        def __array__(self, dtype=None, copy=None):
            return np.array(self.cells, float)

    assert to_python(sent(Labelled([1, 2], (2,)))).tolist() == [1, 2]
    assert to_python(sent(Labelled(2.5, ()))) == 2.5
    for symbolic in (Labelled([1], (None, 2)), Labelled("x", ())):
        assert "cannot be compared" in values.unusable(sent(symbolic))
    with pytest.raises(ValueTooLarge):
        observe(Labelled("never read", (10**6, 10**6)), SMALL)


def test_any_library_s_number_is_a_number():
    def made(**methods):
        return type("Number", (), methods)()

    def unknown(self):
        raise TypeError("Cannot convert expression to float")

    for obj, number in [
        (made(__float__=lambda _: 0.5), 0.5),
        (made(__index__=lambda _: 10**30 + 1, __float__=lambda _: 1e30), 10**30 + 1),
        (made(__complex__=lambda _: 2j, __float__=unknown), 2j),
        (Decimal("0.25"), 0.25),
        (-Fraction(10**400, 3), -np.inf),
    ]:
        assert repr(to_python(sent(obj))) == repr(number)
    for obj in (made(__float__=unknown), UserString("1.5"), Decimal("sNaN"), Fraction):
        assert "cannot be compared" in values.unusable(sent(obj))
