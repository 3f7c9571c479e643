import numpy as np
import pandas as pd

from grader.kernel.plain_data import fingerprint


def test_a_change_of_type_shows_in_any_column_of_a_wide_table():
    table = pd.DataFrame(np.ones((2, 100)))
    assert fingerprint(table.copy()) == fingerprint(table)
    for column in (0, 50):
        assert fingerprint(table.astype({column: "Float64"})) != fingerprint(table)
    assert fingerprint(table[0].astype("Float64")) != fingerprint(table[0])
