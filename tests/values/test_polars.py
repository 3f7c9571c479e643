from datetime import date

import pandas as pd
import polars as pl

from tests.values.helpers import reason

COLUMNS = {
    "id": [2**60 + 1, None],
    "name": ["a", None],
    "day": [date(2020, 1, 1), date(2020, 1, 2)],
    "score": [0.5, None],
}
FRAME = pl.DataFrame(COLUMNS)


def test_a_frame_is_compared_as_one_of_pandas():
    assert reason(FRAME.lazy().select(reversed(COLUMNS)), FRAME) is None
    assert reason(FRAME.cast({"name": pl.Categorical, "day": pl.Datetime}), FRAME) is None
    assert reason(pd.DataFrame(COLUMNS).drop(columns="id"), FRAME.drop("id")) is None
    assert reason(FRAME.reverse(), FRAME, up_to="order") is None
    assert "row 0, column `'id'`" in reason(FRAME.with_columns(pl.col("id") - 1), FRAME)
    assert "missing the column `'name'`" in reason(FRAME.rename({"name": "Name"}), FRAME)
    assert "has 0 rows" in reason(FRAME.clear(), FRAME)


def test_a_series_is_a_sequence():
    assert reason(pl.Series([1, 2]), [1, 2]) is None
    assert reason(pl.Series([[1], [2, 3]]), [[1], [2, 3]]) is None
    assert reason(pl.Series([{"a": 1}]), [{"a": 2}])
