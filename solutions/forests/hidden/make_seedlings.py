"""Invents the assignment's seedlings from a seed: `python make_seedlings.py`.

Change SEED for a new contest. Then run the notebook, to write its predictions.csv again.
"""

from pathlib import Path

import numpy as np
import pandas as pd

SEED = 7
LABELLED, HELD_OUT = 600, 1000


def seedlings(count, rng):
    table = pd.DataFrame(
        {
            "height": rng.normal(30, 8, count).round(1),
            "ph": rng.uniform(4.5, 8.5, count).round(2),
            "shade": rng.uniform(0, 1, count).round(2),
            "rain": rng.uniform(400, 1400, count).round(),
            "altitude": rng.uniform(0, 900, count).round(),
            "slope": rng.uniform(0, 30, count).round(1),
        }
    )
    # A seedling needs kind soil, and either height or the shade that suits its rain.
    has_soil = table["ph"].between(5.2, 7.9)
    has_shelter = (table["shade"] > 0.5) == (table["rain"] < 1000)
    thrives = has_soil & (table["height"] + 14 * has_shelter > 32)
    # Luck decides some, which gives a deep tree something to over-fit.
    return table, (thrives ^ (rng.random(count) < 0.1)).astype(int)


if __name__ == "__main__":
    hidden, rng = Path(__file__).parent, np.random.default_rng(SEED)
    table, survived = seedlings(LABELLED, rng)
    table.assign(survived=survived).to_csv(hidden.parent / "seedlings.csv", index=False)
    table, survived = seedlings(HELD_OUT, rng)
    table.to_csv(hidden.parent / "contest.csv", index=False)
    np.savetxt(hidden / "survived.csv", survived, fmt="%d")
