"""How often the 95% intervals of `rules().table` hold the truth, by simulation.

    python benchmarks/intervals.py

Each case is many tables of ten rules, whose true rates or means differ.
"""

import numpy as np
from scipy import stats

from cart_core.metrics._segments import Segments

SIZES, N_RULES, N_TABLES = (5, 10, 30, 100, 1000), 10, 400
rng = np.random.default_rng(0)


def rates(truth, weigh=None, kept=1.0):
    """Only a share `kept` of the rows that are not events is sampled, and weighted back up."""

    def draw(rules):
        true = np.geomspace(truth / 1.5, truth * 1.5, N_RULES)
        sampled = true / (true + (1 - true) * kept)
        y = rng.random(len(rules)) < sampled[rules]
        weights = weigh(rules) if weigh else np.where(y, 1, 1 / kept)
        return true, y, weights

    return draw


def means(noise, weigh=None):
    """`noise` has a mean of 1."""

    def draw(rules):
        true = np.geomspace(1, 5, N_RULES)
        return true, true[rules] * noise(len(rules)), weigh(rules) if weigh else np.ones(len(rules))

    return draw


def claims(truth, has_exposure):
    def draw(rules):
        true = np.geomspace(truth / 2, truth * 2, N_RULES)
        exposure = rng.uniform(0.05, 2, len(rules)) if has_exposure else np.ones(len(rules))
        return true, rng.poisson(true[rules] * exposure) / exposure, exposure

    return draw


def survey(rules):
    return rng.lognormal(0, 1, len(rules))


def lognormal(sigma):
    return lambda n: rng.lognormal(-(sigma**2) / 2, sigma, n)


CASES = {
    "Rate near 30%": rates(0.3),
    "Rate near 5%": rates(0.05),
    "Rate near 0.5%": rates(0.005),
    "Rate near 30%, survey weights": rates(0.3, survey),
    "Rate near 5%, survey weights": rates(0.05, survey),
    "Rate near 5%, a weight for each rule": rates(0.05, lambda rules: 2.0**rules),
    "Rate near 2%, one non-event in 20 kept": rates(0.02, kept=0.05),
    "Mean, normal": means(lambda n: rng.normal(1, 1, n)),
    "Mean, normal, survey weights": means(lambda n: rng.normal(1, 1, n), survey),
    "Mean, exponential": means(lambda n: rng.exponential(1, n)),
    "Mean, lognormal with sigma 1": means(lognormal(1)),
    "Mean, the same, survey weights": means(lognormal(1), survey),
    "Mean, lognormal with sigma 2": means(lognormal(2)),
    "Mean, amounts that are 90% zeros": means(lambda n: rng.gamma(2, 5, n) * (rng.random(n) < 0.1)),
    "Mean, Poisson near 3": claims(3, has_exposure=False),
    "Mean, Poisson near 0.1, with exposures": claims(0.1, has_exposure=True),
}


def coverage(draw, size):
    """Ours, and that of the textbook's estimate ± t × standard error."""
    rules, hits = np.arange(N_RULES).repeat(size), []
    point = stats.t.ppf(0.975, size - 1)
    for _ in range(N_TABLES):
        true, y, weights = draw(rules)
        segments = Segments(rules, N_RULES, weights)
        mean, low, high = segments.rates(y)[1:4] if y.dtype == bool else segments.means(y)
        squares = np.bincount(rules, (weights * (y - mean[rules])) ** 2) * size / (size - 1)
        error = np.sqrt(squares) / segments.totals
        hits.append([(low <= true) & (true <= high), np.abs(mean - true) <= point * error])
    return 100 * np.mean(hits, axis=(0, 2))


if __name__ == "__main__":
    print("| Rows in the rule |", " | ".join(f"{size:,}" for size in SIZES), "|")
    print("|---" * (1 + len(SIZES)) + "|")
    for name, draw in CASES.items():
        cells = ("{:.0f} ({:.0f})".format(*coverage(draw, size)) for size in SIZES)
        print(f"| {name} |", " | ".join(cells), "|")
