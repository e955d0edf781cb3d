"""The threshold on a probability at which mistakes cost least."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._parameters.checks import as_number, invalid
from .._support.text import amount, columns, label, percent
from ._json import plain, records
from ._ranking import Ranking, of_both_kinds
from ._scored import Scored

#: Costs that differ by less than this share are equal.
_TIE = 1e-12
_RATES = ("flagged", "precision", "recall")


@dataclass(frozen=True, eq=False, repr=False)
class Threshold:
    """The cheapest threshold on some rows. ``str()`` shows it beside the alternatives.

    Attributes
    ----------
    threshold : float
        Flag the rows whose probability of `positive` is this or more. It is infinite if flagging
        nothing is cheapest.
    cost : float
        What the mistakes then cost, for each row or unit of weight.
    positive
        The class that is flagged.
    choices : dict
        Columns for pandas or polars, with a row for that threshold and for each alternative:
        "choice", "threshold", "cost", the share "flagged", "precision" and "recall".
    """

    threshold: float
    cost: float
    positive: Any
    false_positive_cost: float
    false_negative_cost: float
    choices: dict[str, Any]

    def to_dict(self) -> dict[str, Any]:
        """The result in JSON's types. An infinite threshold is None."""
        figures = {name: plain(value) for name, value in vars(self).items()}
        return figures | {"choices": records(self.choices)}

    def __repr__(self) -> str:
        name, table = label(self.positive), self.choices
        rows = [("", "Threshold", "Cost a row", *(rate.capitalize() for rate in _RATES))]
        for row, choice in enumerate(table["choice"]):
            cut = table["threshold"][row]
            shown = "" if math.isinf(cut) else format(cut, ".3g" if row else "").removesuffix(".0")
            rates = ["n/a" if math.isnan(r := table[n][row]) else percent(r) for n in _RATES]
            rows.append((choice.capitalize(), shown, amount(table["cost"][row]), *rates))
        advice = f"Flag a row as {name} if its probability is {self.threshold} or more."
        if table["flagged"][0] in (0, 1):
            advice = f"Flag {'every' if table['flagged'][0] else 'no'} row as {name}."
        costs = (amount(each) for each in (self.false_positive_cost, self.false_negative_cost))
        return "\n".join(
            [
                advice,
                "A false alarm costs {}, and a miss costs {}.".format(*costs),
                *columns(rows, "<>>>>>"),
                "The cheapest was chosen on these rows, so it may cost more on others.",
            ]
        )


def best_threshold(
    y: Any,
    probabilities: Any,
    sample_weight: Any = None,
    *,
    false_positive_cost: float = 1.0,
    false_negative_cost: float = 1.0,
    classes: Any = None,
    positive: Any = None,
) -> Threshold:
    """Return the threshold at which mistakes cost least on these rows. Print the result.

    The other arguments are as for `roc_curve`. Of thresholds that cost the same, the one that flags
    fewest rows is taken.

    Parameters
    ----------
    false_positive_cost : float, default=1
        The cost of a false alarm: flagging a row that is not of the class of interest.
    false_negative_cost : float, default=1
        The cost of a miss: not flagging one that is.
    """
    rows = Scored.read(y, probabilities, sample_weight, classes, positive)
    ranking = Ranking.gather(*rows.of_positive(), rows.weights)
    flagged = rows.classes[rows.positive or 0]
    return choose_threshold(ranking, flagged, false_positive_cost, false_negative_cost)


def choose_threshold(ranking: Ranking, positive: Any, alarm_cost: Any, miss_cost: Any) -> Threshold:
    alarm, miss = _cost("false_positive_cost", alarm_cost), _cost("false_negative_cost", miss_cost)
    false, true, scores = of_both_kinds(ranking, "A threshold").from_the_top()
    total = false[-1] + true[-1]
    costs = false / total * alarm + (true[-1] - true) / total * miss
    best = int(np.argmax(costs <= costs.min() * (1 + _TIE)))
    score, *below = scores[best : best + 2].tolist()
    thresholds = {"cheapest": _shortest(below[0], score) if below else min(score, 0.0)}
    if scores[-1] >= 0 and scores[1] <= 1:  # or else they are not probabilities
        # If the probabilities were exactly right, this would be the best.
        thresholds |= {"ratio of the costs": 1 / (1 + miss / alarm), "likelier than not": 0.5}
    thresholds |= {"flag none": math.inf, "flag all": -math.inf}
    cuts = np.array(list(thresholds.values()))
    at = len(ranking.scores) - ranking.scores.searchsorted(cuts)
    taken = (false + true)[at]
    choices = {
        "choice": list(thresholds),
        "threshold": cuts,
        "cost": costs[at],
        "flagged": taken / total,
        "precision": true[at] / np.where(taken > 0, taken, np.nan),
        "recall": true[at] / true[-1],
    }
    return Threshold(thresholds["cheapest"], float(costs[best]), positive, alarm, miss, choices)


def _cost(name: str, value: Any) -> float:
    if not 0 < (cost := as_number(value)) < math.inf:
        raise invalid(name, value, "Use a finite number above 0.")
    return cost


def _shortest(below: float, score: float) -> float:
    """The number of fewest digits near the middle of the gap: above `below`, and up to `score`."""
    rounded = (float(f"{below / 2 + score / 2:.{digits}g}") for digits in range(1, 18))
    return next((each for each in rounded if below < each <= score), score)
