"""Times the default fit where each split takes only a few rows, at two sizes ten times apart.

python benchmarks/chains.py
"""

import time
from functools import partial

import numpy as np
import pandas as pd
import scipy.sparse

from cart_core import CARTClassifier, CARTRegressor

WORDS_PER_ROW = 50


def hourly(n_rows, random, target, n_noise=0):
    times = pd.date_range("2000-01-01", periods=n_rows, freq="h")
    noise = {f"x{i}": random.normal(size=n_rows) for i in range(n_noise)}
    return pd.DataFrame({"time": times, **noise}), np.asarray(target(times))


def weekend(times):
    return times.day_of_week >= 5


def bag_of_words(n_rows, random, n_words, is_zipf=False):
    """Each word has its own effect on the class. Under Zipf's law a few are very common."""
    draws = random.random(n_rows * WORDS_PER_ROW)
    words = (n_words**draws - 1 if is_zipf else n_words * draws).astype(int)
    rows = np.arange(n_rows).repeat(WORDS_PER_ROW)
    X = scipy.sparse.csr_array((np.ones(len(rows)), (rows, words)), (n_rows, n_words))
    signal = X @ random.normal(size=n_words)
    return X, signal + 0.3 * signal.std() * random.normal(size=n_rows) > np.median(signal)


#: The smaller number of rows, and what makes a table of any number.
TABLES = {
    "Weekend, from hourly times": (20_000, partial(hourly, target=weekend)),
    "The same with 3 columns of noise": (20_000, partial(hourly, target=weekend, n_noise=3)),
    "Night, from hourly times": (20_000, partial(hourly, target=lambda times: times.hour < 8)),
    "The weekday's number": (20_000, partial(hourly, target=lambda times: 1.0 * times.day_of_week)),
    "50,000 equally common words": (10_000, partial(bag_of_words, n_words=50_000)),
    "50,000 words under Zipf's law": (10_000, partial(bag_of_words, n_words=50_000, is_zipf=True)),
    "As many words as rows": (2_000, lambda n_rows, random: bag_of_words(n_rows, random, n_rows)),
}


def least_seconds(X, y):
    model = (CARTClassifier if y.dtype == bool else CARTRegressor)(n_jobs=1)
    seconds = []
    while len(seconds) < 5 and sum(seconds) < 2:
        start = time.process_time()
        model.fit(X, y)
        seconds.append(time.process_time() - start)
    return min(seconds), model.get_n_leaves()


def main():
    print(
        "| Table | Rows | Fit, s | At ten times the rows, s | × | Leaves then |\n"
        + "|---" * 6
        + "|"
    )
    for name, (n_rows, make) in TABLES.items():
        (small, _), (large, n_leaves) = (
            least_seconds(*make(n, np.random.default_rng(0))) for n in (n_rows, 10 * n_rows)
        )
        cells = f"{n_rows:,} | {small:.3f} | {large:.2f} | {large / small:.1f} | {n_leaves:,}"
        print(f"| {name} | {cells} |", flush=True)


if __name__ == "__main__":
    main()
