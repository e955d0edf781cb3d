"""Our rpart preset against rpart's recorded results. Run with -s to see the counts."""

import csv
from collections import Counter

import numpy as np
import pytest
import reference
from plain_tree import unfold
from rpart import cases, compare, recorded
from rpart.compare import Comparison, close
from rpart.recorded import probes, stops

#: For each case, how many things of each kind equal rpart's. A proved tie is still a difference,
#: so these counts must not fall. When one rises, raise it here and in docs/rpart.md.
FLOORS = {
    row.pop("case"): {subject: int(count) for subject, count in row.items()}
    for row in csv.DictReader((cases.HERE / "floors.csv").read_text().splitlines())
}


@pytest.fixture(scope="module")
def totals():
    counter = Counter()
    yield counter
    print()
    for (subject, cause), count in sorted(counter.items()):
        print(f"{subject:<24}{cause:<28}{count:>8}")


def check_predictions(model, result, pair, counts):
    problem, rows = pair.problem, pair.theirs.rows
    ends = list(stops(pair.theirs, problem.X, rows, stage="predict"))
    for node, reached in ends:
        assert (np.array(result["predicted"])[reached] == node.number).all()
    predict = model.predict_proba if problem.has_classes else model.predict
    ours = predict(problem.frame).reshape(len(rows), -1)
    causes = pair.row_causes(rows, "predict")
    for node, reached in ends:
        differs = ~np.isclose(ours[reached], node.value, rtol=compare.DIGITS, atol=0).all(axis=1)
        counts["predictions", "equal"] += len(reached) - differs.sum()
        counts.update(("predictions", causes[row]) for row in reached[differs])
    if problem.has_classes:
        labels = model.predict(problem.frame)
        for node, reached in ends:
            costs = node.value @ problem.class_losses
            for label in {labels[row] for row in reached if row not in causes}:
                assert close(costs[label], costs[node.label], 1)


def credit(nodes, n_features):
    total = np.zeros(n_features)
    for node in nodes:
        if node.children:
            total[node.primary.feature] += node.primary.score
            for rule in node.surrogates:
                total[rule.feature] += node.primary.score * rule.adjusted
    return total


def check_importance(model, result, pair, counts):
    """Apart from the nodes with a traced difference, the same features get the same credit."""
    n_features = len(pair.problem.kinds)
    theirs = np.array(result.get("importance", np.zeros(n_features)))
    ours = model.feature_importances_ * credit(pair.ours, n_features).sum()
    alike = {
        node: twin
        for node, twin in pair.twins.items()
        if twin.children and pair.surrogate_causes.get(node, "other split") is None
    }
    only_theirs = credit(set(pair.theirs) - set(alike), n_features)
    only_ours = credit(set(pair.ours) - set(alike.values()), n_features)
    assert close(ours - only_ours, theirs - only_theirs, max(theirs.sum(), ours.sum()))
    if close(ours, theirs, theirs.sum()):
        counts["importances", "equal"] += 1
    else:
        causes = [*pair.surrogate_causes.values(), pair.pruning_cause]
        counts["importances", next(filter(None, causes))] += 1


def distinct_rows(table):
    """The rows of rpart's cp table, without those that only rounding sets apart."""
    return np.flatnonzero(np.append(True, -np.diff(table[:, 0]) > compare.DIGITS))


def check_cp_table(model, result, pair, counts):
    table, theirs, root = model.cp_table_, np.array(result["cp_table"]), pair.ours
    theirs = theirs[distinct_rows(theirs)]
    prices = {node: node.price / root.risk for node in root}
    for cp, n_splits, rel_error in zip(
        *map(table.get, ["cp", "n_splits", "rel_error"]), strict=True
    ):
        leaves = reference.leaves_at(root, prices, cp + 1e-12)
        assert n_splits == len(leaves) - 1
        assert close(rel_error, sum(leaf.risk for leaf in leaves) / root.risk)
    ours = np.column_stack([table["cp"], table["n_splits"], table["rel_error"]])
    if len(ours) == len(theirs) == 1:  # rpart shows the price of a split that it did not make
        theirs[0, 0] = ours[0, 0]
    is_equal = ours.shape == theirs[:, :3].shape and close(ours - theirs[:, :3], 0 * ours, 1)
    assert is_equal or pair.pruning_cause
    counts["cp tables", "equal" if is_equal else pair.pruning_cause] += 1
    return is_equal


def error_and_spread(problem, losses):
    weight = problem.weight
    losses = losses * problem.risk_weight / weight
    spread = np.sqrt(max(0, weight @ losses**2 - (weight @ losses) ** 2 / weight.sum()))
    return np.array([weight @ losses, spread]) / problem.root_error


def meets_a_tied_split(problem, root, row):
    """Whether rpart had an equally good alternative to some split on this row's path."""
    node = root
    while node.children:
        rules = [
            rule
            for feature in range(len(problem.kinds))
            for rule in reference.candidates(problem, node.rows, feature)
        ]
        scores = [r.score for r in reference.scored(problem, node.rows, rules, compare.MIN_BUCKET)]
        if np.isclose(scores, node.primary.score, rtol=compare.DIGITS, atol=0).sum() > 1:
            return True
        node = node.children[node.sides(problem.X[[row]], "cv")[0]]
    return False


class Folds:
    """The trees of each fold, ours and rpart's, from which both cross-validations are replayed."""

    def __init__(self, problem, folds, result, fold_results, counts):
        self.problem, self.parts = problem, []
        trees = list(recorded.fold_trees(problem, folds, fold_results))
        for theirs, held, unit in trees:
            train, price = theirs.rows, cases.CP * unit
            model = compare.fit(problem.only(train), cp=price / problem.risk(train, "error"))
            ours = compare.in_units_of(problem, train, unfold(model))
            self.parts.append((Comparison(problem, theirs, ours, price, counts), held, unit))
        self.their_predictions = recorded.held_out(problem, trees, result)
        self.surprises = result.get("surprises", [])
        for i, row, predicted in self.surprises:
            self.their_predictions[i, row] = predicted
        for row in {row for _, row, _ in self.surprises}:
            assert meets_a_tied_split(problem, trees[folds[row]][0], row)

    def our_ends(self, cp):
        for pair, held, unit in self.parts:
            yield from stops(pair.ours, self.problem.X, held, cp * unit)

    def their_ends(self, cp):
        for pair, held, unit in self.parts:
            yield from stops(pair.theirs, self.problem.X, held, cp * unit, stage="cv")

    def our_losses(self, cp):
        losses = np.zeros(len(self.problem.y))
        for node, rows in self.our_ends(cp):
            losses[rows] = self.problem.losses(rows, node.value, "error")
        return losses

    def their_losses(self, i, *, transposed=True):
        problem, y, predicted = self.problem, self.problem.y[:, 0], self.their_predictions[i]
        if not problem.has_classes:
            return (y - predicted) ** 2
        labels = predicted.astype(int) - 1
        return problem.class_losses[labels, y] if transposed else problem.class_losses[y, labels]

    def causes(self, i, cp):
        """The causes of each held-out row's other loss, at row `i` of rpart's cp table."""
        causes = {row: compare.TIE for at, row, _ in self.surprises if at == i}
        if self.problem.has_classes:
            for node, rows in self.their_ends(cp):
                costs = np.sort(node.value @ self.problem.class_losses)
                if close(costs[0], costs[1], 1):
                    causes |= dict.fromkeys(rows, compare.TIE)
        for pair, held, unit in self.parts:
            causes |= pair.row_causes(held, "cv", cp * unit)
        theirs = self.their_losses(i, transposed=False)
        differs = np.abs(self.our_losses(cp) - theirs) > 100 * compare.DIGITS * theirs.max()
        return [causes[row] for row in np.flatnonzero(differs)]


def check_cross_validation(model, result, folds, table_is_equal, counts):
    problem, table = folds.problem, model.cp_table_
    ours = np.column_stack([table["cv_error"], table["cv_std"] / np.sqrt(problem.weight.mean())])
    for row, cp in zip(ours, probes(table["cp"], np.inf), strict=True):
        assert close(row, error_and_spread(problem, folds.our_losses(cp)))

    theirs = np.array(result["cp_table"])
    if len(theirs) == 1:  # rpart does not cross-validate a tree without splits
        return
    their_probes = probes(theirs[:, 0], 10 * theirs[0, 0])
    for our_i, i in enumerate(distinct_rows(theirs)):
        row, cp = theirs[i, 3:], their_probes[i]
        assert close(row, error_and_spread(problem, folds.their_losses(i)), 10 * row[0])
        causes = folds.causes(i, cp)
        counts.update(("held-out losses", cause) for cause in causes)
        counts["held-out losses", "equal"] += len(problem.y) - len(causes)
        if not table_is_equal:
            causes = ["another cp table"]
        elif close(ours[our_i], row):
            causes = ["equal"]
        elif (folds.their_losses(i) != folds.their_losses(i, transposed=False)).any():
            causes = ["loss matrix in cv"]
        elif i == 0 and (folds.our_losses(cp) != folds.our_losses(np.inf)).any():
            causes = ["first row of cv"]
        counts["cv errors", causes[0]] += 1


@pytest.mark.parametrize("name", cases.NAMES)
def test_every_difference_from_rpart_is_a_tie_or_a_listed_departure(name, totals):
    if not cases.is_available(name):
        pytest.skip("this table is not bundled: run tests/rpart/record.py --export, with R")
    counts = Counter()
    problem, folds = cases.load(name)
    result, *fold_results = recorded.results()[name]
    rows = np.arange(len(folds))
    cv = [(rows[folds != fold], rows[folds == fold]) for fold in range(cases.N_FOLDS)]
    model = compare.fit(problem, cv=cv)
    theirs = recorded.tree(result, problem, rows)
    pair = Comparison(problem, theirs, unfold(model), cases.CP * theirs.risk, counts)

    same_leaves = all(
        node in pair.twins and not pair.twins[node].children for node in theirs if not node.children
    )
    assert same_leaves or pair.pruning_cause
    subject = "plain trees" if name.endswith("plain") else "varied trees"
    counts[subject, "equal" if same_leaves else pair.pruning_cause] += 1
    check_predictions(model, result, pair, counts)
    check_importance(model, result, pair, counts)
    table_is_equal = check_cp_table(model, result, pair, counts)
    folds = Folds(problem, folds, result, fold_results, counts)
    check_cross_validation(model, result, folds, table_is_equal, counts)

    totals.update(counts)
    equal = {subject: counts[subject, "equal"] for subject in FLOORS[name]}
    assert {subject: min(equal[subject], n) for subject, n in FLOORS[name].items()} == FLOORS[name]
