"""CART by brute force: score every candidate from the definitions, sharing no running sums."""

from itertools import combinations, islice, product

import numpy as np
from plain_tree import LEFT, NO_SIDE, RIGHT, Rule
from problems import weighted_medians

#: Scores within this share of the node's impurity (or weight, or risk) count as equal.
TIE = 1e-10


def improvement(problem, rows, rule):
    """The fall in impurity among the rows to which `rule` gives a side, over its cost."""
    sides = rule.sides(problem.X[rows])
    parts = problem.impurities(rows, np.array([sides != NO_SIDE, sides == LEFT, sides == RIGHT]))
    return (parts[0] - parts[1] - parts[2]) / problem.cost_of(rule.feature)


def cuts(feature, x):
    values = np.unique(x[~np.isnan(x)])
    return [Rule(feature, cut=cut) for cut in (values[:-1] + values[1:]) / 2]


def all_subsets(feature, levels):
    choices = product((LEFT, RIGHT), repeat=len(levels) - 1)
    return [
        Rule(feature, levels=dict(zip(levels, (*sides, RIGHT), strict=True)))
        for sides in choices
        if LEFT in sides
    ]


def sorted_prefixes(problem, rows, feature, levels):
    """The subsets that take the levels in order of their response; equal ones in level order."""
    weights = (problem.X[rows, feature] == levels[:, None]) * problem.split_weight[rows]
    y = problem.y[rows, 0]
    if problem.criterion == "absolute_error":
        keys = weighted_medians(weights, y) - weighted_medians(weights, -y)
    else:
        keys = weights @ y / weights.sum(axis=1)
        keys *= 1 if problem.criterion == "squared_error" or problem.second_class_leads else -1
    order = levels[np.argsort(keys.round(10), kind="stable")]
    return [
        Rule(feature, levels={level: int(i >= n_left) for i, level in enumerate(order)})
        for n_left in range(1, len(levels))
    ]


def candidates(problem, rows, feature):
    """Every split of a feature's present values that the search promises to try."""
    x = problem.X[rows, feature]
    levels = np.unique(x[~np.isnan(x)])
    if problem.kinds[feature] != "category" or len(levels) < 2:
        return cuts(feature, x)
    if problem.y.shape[1] > 1 or (problem.has_classes and problem.y.max() > 1):
        return all_subsets(feature, levels)
    return sorted_prefixes(problem, rows, feature, levels)


def scored(problem, rows, rules, min_rows=1, min_weight=0.0):
    """The rules that leave enough on each side, with their scores filled in."""
    if not rules:
        return []
    X = problem.X[rows]
    sides = np.array([rule.sides(X) for rule in rules], np.int8)
    allowed = np.ones(len(rules), bool)
    for members in (sides == LEFT, sides == RIGHT):
        allowed &= members.sum(axis=1) >= min_rows
        allowed &= members @ problem.weight[rows] >= min_weight
    rules, sides = [rule for rule, ok in zip(rules, allowed, strict=True) if ok], sides[allowed]
    if rules:
        placed = sides != NO_SIDE
        parent = problem.impurities(rows, placed[:1] if (placed == placed[0]).all() else placed)
        children = sum(problem.impurities(rows, sides == side) for side in (LEFT, RIGHT))
        for rule, score in zip(rules, parent - children, strict=True):
            rule.score = score / problem.cost_of(rule.feature)
    return rules


def ranked(rules, tolerance):
    """Best first; among equal scores, in the given order."""
    rules = list(rules)
    while rules:
        best = max(rule.score for rule in rules)
        yield rules.pop(next(i for i, rule in enumerate(rules) if rule.score >= best - tolerance))


def best_splits(problem, rows, min_rows=1, min_weight=0.0, split_on_missing=True):
    """Each feature's best split, best first: the primary and then its competitors."""
    tolerance = TIE * problem.impurity(rows)
    found = []
    for feature in range(len(problem.kinds)):
        rules = scored(problem, rows, candidates(problem, rows, feature), min_rows, min_weight)
        if split_on_missing:
            rules += scored(problem, rows, [Rule(feature)], min_rows, min_weight)
        found += islice(ranked(rules, tolerance), 1)
    return list(ranked(found, tolerance))


def best_surrogate(problem, rows, labels, feature):
    """The rule on `feature` that best imitates `labels`, or None if none beats the majority."""
    X = problem.X[rows]
    x = X[:, feature]
    left, right = (problem.weight[rows] * (labels == side) for side in (LEFT, RIGHT))
    total = left.sum() + right.sum()
    if problem.kinds[feature] == "category":
        present = ~np.isnan(x)
        usual = LEFT if left[present].sum() > right[present].sum() + TIE * total else RIGHT
        rules = [Rule(feature, levels={})]
        for level in np.unique(x[present & (labels != NO_SIDE)]):
            lead = right[x == level].sum() - left[x == level].sum()
            rules[0].levels[level] = usual if abs(lead) <= TIE * total else int(lead > 0)
    else:
        rules = [Rule(feature, r.cut, flip) for r in cuts(feature, x) for flip in (False, True)]
    if not rules:
        return None
    sides = np.array([rule.sides(X) for rule in rules], np.int8)
    to_left, to_right = sides == LEFT, sides == RIGHT
    labelled = labels != NO_SIDE
    n_fewer = np.minimum(to_left[:, labelled].sum(axis=1), to_right[:, labelled].sum(axis=1))
    agreed = np.where(n_fewer >= 2, to_left @ left + to_right @ right, 0)
    best = np.argmax(agreed >= agreed.max() - TIE * total)
    majority = max(left.sum(), right.sum())
    if agreed[best] <= majority + TIE * total:
        return None
    rules[best].score = agreed[best] / total
    rules[best].adjusted = (agreed[best] - majority) / (total - majority)
    return rules[best]


def surrogates(problem, rows, primary):
    labels = primary.sides(problem.X[rows])
    others = [feature for feature in range(len(problem.kinds)) if feature != primary.feature]
    found = [best_surrogate(problem, rows, labels, feature) for feature in others]
    return list(ranked([rule for rule in found if rule], TIE))


def interaction_groups(constraint, n_columns):
    """The largest sets of columns that a path may use."""
    if constraint is None:
        return [set(range(n_columns))]
    if isinstance(constraint, str):
        return list(map(set, combinations(range(n_columns), 1 + (constraint == "pairwise"))))
    groups = [*map(set, constraint), set(range(n_columns)).difference(*constraint)]
    return [group for group in groups if not any(group < other for other in groups)]


def subtrees(node):
    """Every pruned subtree, as a list of its leaves."""
    found = [[node]]
    if node.children:
        found += [left + right for left, right in product(*map(subtrees, node.children))]
    return found


def weakest_link_prices(root):
    """The price at which each inner node falls, by removing one weakest link at a time."""
    prices = {}

    def measure(node, links):
        if not node.children or node in prices:
            return node.risk, 0
        (risk, n_splits), other = (measure(child, links) for child in node.children)
        risk, n_splits = risk + other[0], n_splits + other[1] + 1
        links[node] = (node.risk - risk) / n_splits
        return risk, n_splits

    while root.children and root not in prices:
        links = {}
        measure(root, links)
        weakest = min(links, key=links.get)
        for node in weakest:
            if node.children:
                prices.setdefault(node, links[weakest])
    return prices


def leaves_at(node, prices, price):
    """The leaves of the subtree that keeps the splits worth more than `price`."""
    if not node.children or prices[node] <= price:
        return [node]
    return [leaf for child in node.children for leaf in leaves_at(child, prices, price)]
