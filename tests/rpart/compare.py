"""Walk one of rpart's trees beside ours, and prove a cause for every difference, or fail.

The causes are named as in docs/rpart.md. Below a difference the two trees hold different rows,
so ours is fitted again on rpart's rows: every split that rpart recorded is checked.
"""

import numpy as np
import reference
from plain_tree import LEFT, NO_SIDE, RIGHT, unfold

from cart_core import CARTClassifier, CARTRegressor

TIE = "tie"
FACTOR_SURROGATE = "factor surrogates"
PRUNING = "exact pruning"
DEFAULT_SIDE = "default side"
UNSEEN_LEVEL = "unseen level"
LEVEL_AT_CUT = "ordered level at the cut"
CLEAN_CUT = "clean cuts"

MIN_SPLIT, MIN_BUCKET, MAX_SURROGATES = 20, 7, 5
#: Results are recorded to 10 digits.
DIGITS = 2e-9


def close(a, b, scale=None):
    scale = np.abs(b).max(initial=0) if scale is None else scale
    return np.shape(a) == np.shape(b) and bool(np.all(np.abs(np.subtract(a, b)) <= DIGITS * scale))


def fit(problem, **overrides):
    """Our fit with the parameters of the rpart preset."""
    preset = (CARTClassifier if problem.has_classes else CARTRegressor).rpart().get_params()
    for name in ("criterion", "priors", "loss_matrix", "feature_costs", "n_jobs"):
        preset.pop(name, None)
    return problem.fit(**preset | overrides)


def in_units_of(problem, rows, root):
    """Undo the rescaling of weights that priors bring to a fit on `rows` alone."""
    weight = problem.weight[rows].sum()
    risk_unit = problem.risk_weight[rows].sum() / weight
    score_unit = problem.split_weight[rows].sum() / weight
    for node in root:
        node.risk *= risk_unit
        node.price *= risk_unit
        for rule in filter(None, [node.primary, *node.competitors]):
            rule.score *= score_unit
    return root


def turned(sides, flip):
    return np.where(sides == NO_SIDE, NO_SIDE, sides ^ flip)


def same_rule(theirs, ours, flip):
    if theirs.feature != ours.feature:
        return False
    if theirs.levels is None:
        return close(ours.cut, theirs.cut) and ours.flipped == theirs.flipped ^ flip
    return ours.levels == {level: side ^ flip for level, side in theirs.levels.items()}


class Comparison:
    """Two trees of the same rows. `counts` gains what agreed, and each difference by its cause."""

    def __init__(self, problem, theirs, ours, price, counts):
        self.problem, self.theirs, self.ours = problem, theirs, ours
        self.price, self.counts = price, counts
        #: By rpart's node, where the primaries agree: whether our left is its right.
        self.flips = {}
        #: By rpart's node: why its surrogates differ, and why its children hold other rows.
        self.surrogate_causes, self.child_causes = {}, {}
        #: The pairs of nodes with the same rows and the same path from the root.
        self.twins = {}
        self._compare(theirs, ours, is_twin=True)
        self.pruning_cause = self._compare_pruning()

    def _note(self, subject, cause):
        self.counts[subject, cause or "equal"] += 1
        return cause

    def _compare(self, theirs, ours, is_twin):
        if is_twin:
            self.twins[theirs] = ours
        if theirs.children and not (ours and ours.children):
            stump = fit(self.problem.only(theirs.rows), cp=None, max_depth=1)
            ours = in_units_of(self.problem, theirs.rows, unfold(stump))
            is_twin = False
        if ours is None:
            return
        assert ours.n_rows == theirs.n_rows
        assert close(ours.value, theirs.value)
        assert close(ours.risk, theirs.risk, self.theirs.risk)
        if not theirs.children:
            return
        cause = self._note("splits", self._compare_primaries(theirs, ours))
        if not cause:
            self._compare_competitors(theirs, ours)
            self.surrogate_causes[theirs] = self._compare_surrogates(theirs, ours)
            self._note("surrogate lists", self.surrogate_causes[theirs])
            causes = self.routing_causes(theirs, ours, theirs.rows, "fit")
            cause = next(iter(causes.values()), None)
        self.child_causes[theirs] = cause
        for side, child in enumerate(theirs.children):
            match = None if cause else ours.children[side ^ self.flips[theirs]]
            self._compare(child, match, is_twin and not cause)

    def _compare_primaries(self, theirs, ours):
        for flip in (0, 1):
            if same_rule(theirs.primary, ours.primary, flip):
                assert close(ours.primary.score, theirs.primary.score)
                assert ours.primary.n_rows == theirs.primary.n_rows
                self.flips[theirs] = flip
                return None
        scores = [
            reference.improvement(self.problem, theirs.rows, node.primary)
            for node in (theirs, ours)
        ]
        assert abs(scores[0] - scores[1]) <= reference.TIE * self.problem.impurity(theirs.rows)
        return TIE

    def _compare_competitors(self, theirs, ours):
        """Equal scores in equal order: features can then differ only among ties."""
        if theirs.competitors:
            scores = [rule.score for rule in theirs.competitors]
            our_scores = [rule.score for rule in ours.competitors][: len(scores)]
            assert close(our_scores, scores, theirs.primary.score)
            features = [[rule.feature for rule in node.competitors] for node in (theirs, ours)]
            self._note(
                "competitor lists", TIE if features[0] != features[1][: len(scores)] else None
            )

    def _compare_surrogates(self, theirs, ours):
        X, flip = self.problem.X[theirs.rows], self.flips[theirs]
        labels = ours.primary.sides(X)
        weight = self.problem.weight[theirs.rows] * (labels != NO_SIDE)

        def refused_by_rpart(rule):
            sides = rule.sides(X)
            return np.sum((sides == 1 - labels) & (labels != NO_SIDE)) < 2

        def refused_by_us(rule):
            sides = rule.sides(X)[labels != NO_SIDE]
            return min(np.sum(sides == LEFT), np.sum(sides == RIGHT)) < 2

        def admitted(node, is_refused):
            kinds = self.problem.kinds
            return [
                r for r in node.surrogates if kinds[r.feature] != "category" or not is_refused(r)
            ]

        lists = admitted(theirs, refused_by_us), admitted(ours, refused_by_rpart)
        n_refused = len(theirs.surrogates) + len(ours.surrogates) - sum(map(len, lists))
        cause = FACTOR_SURROGATE if n_refused else None
        if len(lists[0]) != len(lists[1]):  # only because the refused ones filled the list
            shorter = theirs if len(lists[0]) < len(lists[1]) else ours
            assert len(shorter.surrogates) == MAX_SURROGATES
        for their_rule, rule in zip(*lists, strict=False):
            assert close([rule.score, rule.adjusted], [their_rule.score, their_rule.adjusted])
            if not same_rule(their_rule, rule, flip):
                assert close(weight @ (rule.sides(X) == labels) / weight.sum(), their_rule.score)
                cause = cause or TIE
            elif not cause:
                assert rule.n_rows == their_rule.n_rows
        return cause

    def routing_causes(self, theirs, ours, rows, stage):
        """By row, for those that two nodes with the same primary send different ways."""
        X = self.problem.X[rows]
        differs = turned(theirs.sides(X, stage), self.flips[theirs]) != ours.sides(X)
        return {row: self._routing_cause(theirs, ours, row, stage) for row in rows[differs]}

    def _routing_cause(self, theirs, ours, row, stage):
        X = self.problem.X[[row]]
        x = X[0, ours.primary.feature]
        if not np.isnan(x) and ours.primary.sides(X)[0] == NO_SIDE:
            assert x not in self.problem.X[theirs.rows, ours.primary.feature]
            return UNSEEN_LEVEL
        their_rule, rule = (
            next((r for r in [node.primary, *node.surrogates] if r.sides(X)[0] != NO_SIDE), None)
            for node in (theirs, ours)
        )
        if not their_rule and not rule:
            if theirs.defaults["fit"] == NO_SIDE:
                assert ours.heavier == LEFT
            else:  # predict counts rows where the fit weighed them
                assert stage == "predict"
                assert ours.heavier == theirs.defaults["fit"] ^ self.flips[theirs]
            return DEFAULT_SIDE
        if their_rule and rule and same_rule(their_rule, rule, self.flips[theirs]):
            x = X[0, rule.feature]
            if rule.levels:
                assert (stage, x) == ("predict", their_rule.level_at_cut)
                return LEVEL_AT_CUT
            assert min(rule.cut, their_rule.cut) <= x < max(rule.cut, their_rule.cut)
            return CLEAN_CUT
        assert self.surrogate_causes[theirs]
        return self.surrogate_causes[theirs]

    def _cause_below(self, theirs):
        return next(filter(None, map(self.child_causes.get, theirs)), None)

    def _saving(self, node):
        """What the branch at `node` saves over a leaf, after paying for its splits."""
        leaves = [each for each in node if not each.children]
        return node.risk - sum(leaf.risk for leaf in leaves) - self.price * (len(leaves) - 1)

    def _check_branch(self, branch, rows):
        """rpart has no record of a branch that it pruned, so brute force stands in for it."""
        for node, reached in branch.walk(self.problem.X, rows):
            if node.children:
                assert len(reached) >= MIN_SPLIT
                best = reference.best_splits(
                    self.problem, reached, MIN_BUCKET, split_on_missing=False
                )
                assert close(node.primary.score, best[0].score)

    def _compare_pruning(self):
        """Why the shapes, or the prices at which nodes fall, differ; None if they do not."""
        scale = self.theirs.risk
        exact = reference.weakest_link_prices(self.ours)
        assert close([node.price for node in exact], list(exact.values()), scale)
        causes = [self._cause_below(self.theirs)]
        for theirs, ours in self.twins.items():
            if ours.children and not theirs.children:
                assert self._saving(ours) > DIGITS * scale
                self._check_branch(ours, theirs.rows)
                causes.append(PRUNING)
            elif theirs.children and not ours.children and not self._cause_below(theirs):
                assert self._saving(theirs) < 10 * DIGITS * scale
                causes.append(TIE if self._saving(theirs) > -10 * DIGITS * scale else PRUNING)
        exact = reference.weakest_link_prices(self.theirs)
        if not close([node.price for node in exact], list(exact.values()), scale):
            causes.append(PRUNING)
        cause = next(filter(None, causes), None)
        if not cause:
            inner = [node for node in self.theirs if node.children]
            assert close([self.twins[n].price for n in inner], [n.price for n in inner], scale)
        return cause

    def row_causes(self, rows, stage, price=-np.inf):
        """By row, for those that leave the shared path in the trees pruned at `price`."""

        def follow(theirs, rows):
            ours = self.twins[theirs]
            goes_on = [bool(node.children) and node.price > price for node in (theirs, ours)]
            if not any(goes_on) or not len(rows):
                return {}
            if not all(goes_on):
                on_edge = close([theirs.price, ours.price], [price, price], self.theirs.risk)
                assert on_edge or self.pruning_cause
                return dict.fromkeys(rows, TIE if on_edge else self.pruning_cause)
            if self.child_causes[theirs]:
                return dict.fromkeys(rows, self.child_causes[theirs])
            causes = self.routing_causes(theirs, ours, rows, stage)
            rows = rows[~np.isin(rows, list(causes))]
            sides = theirs.sides(self.problem.X[rows], stage)
            for side, child in enumerate(theirs.children):
                causes |= follow(child, rows[sides == side])
            return causes

        return follow(self.theirs, rows)
