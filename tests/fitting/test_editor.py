"""Edits by hand, checked against brute force and against what a fit gives."""

import pickle
import sqlite3
from contextlib import closing
from datetime import date, timedelta

import numpy as np
import pandas as pd
import pytest
import reference
from plain_tree import assert_same_tree, unfold
from problems import CRITERIA, MIXED, NUMERIC, generate
from scipy import sparse

import cart_core
from cart_core import CARTClassifier, CARTRegressor, export

every_criterion = pytest.mark.parametrize("criterion", CRITERIA)


def editor_of(problem, **parameters):
    y = problem.y[:, 0] if problem.y.shape[1] == 1 else problem.y
    return problem.fit(**parameters).edit(problem.frame, y, problem.weight)


def state_of(editor):
    model = editor.model().model_
    return [array.tobytes() for array in vars(model.tree).values()], model.edited


@pytest.fixture(scope="module")
def loans():
    rng, n = np.random.default_rng(0), 1500
    age = rng.integers(18, 80, n)
    X = pd.DataFrame(
        {
            "age": age,
            "income": np.where(rng.random(n) < 0.1, np.nan, (40 * age + rng.normal(0, 600, n))),
            "job": rng.choice(["fixed", "free", "part", "none"], n),
            "grade": pd.Categorical.from_codes(rng.integers(0, 3, n), list("ABC"), ordered=True),
            "owner": rng.random(n) < 0.4,
            "opened": pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(0, 700, n), "D"),
            "waited": pd.to_timedelta(rng.integers(0, 9000, n), "s"),
        }
    )
    risk = 0.08 + 0.3 * (age < 30) + 0.25 * (X.job == "none") + 0.2 * (X.grade == "C")
    y = pd.Series(np.where(rng.random(n) < risk, "bad", "good"), name="status")
    return CARTClassifier(cv=5).fit(X, y), X, y


@every_criterion
@pytest.mark.parametrize("missing_side", ["best", "surrogates"])
def test_no_edit_on_the_training_rows_gives_the_same_tree(criterion, missing_side):
    problem = generate(1, criterion, 300, weighted=True, gaps=0.2)
    parameters = {"min_samples_leaf": 6, "missing_side": missing_side, "shrinkage": 5}
    edited = editor_of(problem, **parameters).model()
    assert_same_tree(edited, problem.fit(**parameters), exactly=False)


@every_criterion
@pytest.mark.parametrize("n_outputs", [1, 2])
def test_candidates_are_each_columns_best_split(criterion, n_outputs):
    # With several medians to a level, the search does not try every subset.
    shapes = NUMERIC if (criterion, n_outputs) == ("absolute_error", 2) else MIXED
    problem = generate(2, criterion, 160, shapes, weighted=True, gaps=0.2, n_outputs=n_outputs)
    editor = editor_of(problem, max_depth=2, min_samples_leaf=3, max_competitors=0)
    for node, rows in unfold(editor.model()).walk(problem.X):
        is_pure = problem.impurity(rows) < 1e-9
        expected = [] if is_pure else reference.best_splits(problem, rows, min_rows=3)
        found = editor.candidates(node.number)
        gains = {split.feature_index: split.improvement for split in found}
        assert gains == pytest.approx({rule.feature: rule.score for rule in expected}, abs=1e-9)
        assert list(gains.values()) == pytest.approx([rule.score for rule in expected], abs=1e-9)


def test_candidates_cover_more_columns_than_a_node_keeps_as_competitors():
    X = np.random.default_rng(0).normal(size=(60, 300))
    editor = CARTRegressor(max_leaves=1).fit(X, X[:, 7]).edit(X, X[:, 7])
    found = editor.candidates(0)
    assert (len(found), found[0].feature) == (300, "x7")
    editor.split(0, found[-1].feature)
    assert editor.model().nodes_[0].split.cut == found[-1].cut


def test_a_column_that_is_not_worth_its_levels_is_still_a_candidate():
    rng = np.random.default_rng(0)
    X, y = (
        {"x": rng.normal(size=600), "code": rng.integers(0, 60, 600).astype(str)},
        rng.random(600),
    )
    found = CARTRegressor(level_penalty=3).fit(X, y).edit(X, y).candidates(0)
    assert [split.feature for split in found] == ["x", "code"]
    assert found[1].improvement > found[0].improvement
    assert "level_penalty" in str(found)


def any_edit(rng, editor, problem):
    nodes = editor.model().nodes_
    node, feature = int(rng.integers(len(nodes))), int(rng.integers(len(problem.kinds)))
    missing = rng.choice([None, None, "left", "right"])

    def any_value(feature):
        return rng.choice(problem.X[~np.isnan(problem.X[:, feature]), feature])

    match rng.integers(8):
        case 0:
            editor.collapse(node)
        case 1:
            editor.grow(node, max_leaves=int(rng.integers(2, 6)))
        case 2 | 3 if not nodes[node].is_leaf:
            editor.move_cut(node, any_value(nodes[node].split.feature_index))
        case 4:
            editor.split(node, feature, missing=rng.choice([missing, "apart"]))
        case _ if problem.kinds[feature] == "category":
            editor.split(node, feature, levels=[any_value(feature)], missing=missing)
        case _:
            editor.split(node, feature, cut=any_value(feature), missing=missing)


@every_criterion
@pytest.mark.parametrize("seed", range(3))
def test_after_any_edits_each_node_describes_the_rows_that_reach_it(criterion, seed, tmp_path):
    rng = np.random.default_rng(seed)
    problem = generate(seed, criterion, 240, weighted=seed > 0, gaps=0.2)
    editor = editor_of(problem, max_depth=6, max_leaves=6, missing_side="best")
    states = [state_of(editor)]
    for _ in range(40):
        try:
            any_edit(rng, editor, problem)
        except ValueError:
            assert state_of(editor) == states[-1]
            continue
        states.append(state_of(editor))
        model = editor.model()
        leaves = model.apply(problem.frame)
        for node, rows in unfold(model).walk(problem.X):
            assert node.n_rows == len(rows)
            assert node.risk == pytest.approx(problem.risk(rows, "impurity"), abs=1e-8)
            if not node.children:
                assert (leaves[rows] == node.number).all()
                continue
            gain = reference.improvement(problem, rows, node.primary)
            assert node.primary.score == pytest.approx(gain, abs=1e-8)
            if node.surrogates:
                expected = reference.surrogates(problem, rows, node.primary)
                assert node.surrogates[0].score == pytest.approx(expected[0].score)
    assert len(states) > 8
    model.save(tmp_path / "edited.cart")
    again = cart_core.load(tmp_path / "edited.cart").edit(problem.frame, problem.y, problem.weight)
    assert str(again) == str(editor)
    for state in states[-2::-1]:
        editor.undo()
        assert state_of(editor) == state
    with pytest.raises(ValueError, match="no edit to undo"):
        editor.undo()


@pytest.mark.parametrize(
    ("column", "how", "goes_left"),
    [
        ("age", {"cut": 25}, lambda X: X.age < 25),
        (0, {"cut": "25"}, lambda X: X.age < 25),
        ("income", {"cut": 2000, "missing": "left"}, lambda X: ~(X.income >= 2000)),
        ("income", {"cut": 3000, "missing": "right"}, lambda X: X.income < 3000),
        ("income", {"missing": "apart"}, lambda X: X.income.notna()),
        ("job", {"levels": {"none", "free"}}, lambda X: X.job.isin(["none", "free"])),
        ("grade", {"cut": "C"}, lambda X: X.grade < "C"),
        ("grade", {"levels": ["A"]}, lambda X: X.grade == "A"),
        ("owner", {"levels": [False]}, lambda X: ~X.owner),
        ("owner", {}, lambda X: ~X.owner),
        ("opened", {"cut": date(2025, 1, 1)}, lambda X: X.opened < "2025-01-01"),
        ("opened", {"cut": "2025-01-01"}, lambda X: X.opened < "2025-01-01"),
        ("waited", {"cut": timedelta(hours=1)}, lambda X: X.waited < pd.Timedelta(hours=1)),
    ],
)
def test_a_split_by_hand_sends_left_what_it_says(loans, column, how, goes_left):
    tree, X, y = loans
    editor = tree.edit(X, y)
    editor.split(0, column, **how)
    policy = editor.model()
    assert ((policy.apply(X) == 1) == goes_left(X)).all()
    assert (
        policy.nodes_[1].observed.tolist() == y[goes_left(X)].value_counts().sort_index().tolist()
    )


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_a_float32_value_is_not_below_a_cut_at_its_own_decimal(dtype):
    tenths = np.arange(40)
    X = (tenths[:, None] / 10).astype("float32").astype(dtype)
    editor = CARTRegressor().fit(X, tenths).edit(X, tenths)
    for at in range(1, 39):
        editor.split(0, 0, cut=at / 10)
        assert editor.model().nodes_[1].n_rows == at
        assert editor.model().apply([[at / 10]]) == 2
        editor.move_cut(0, (at + 1) / 10)
        assert editor.model().nodes_[1].n_rows == at + 1
    editor.move_cut(0, 0.35)  # no row holds it
    assert editor.model().nodes_[0].split.cut == 0.35


def test_large_whole_numbers_are_not_taken_for_float32():
    X = np.arange(100_000_000, 100_000_020)[:, None]
    editor = CARTRegressor().fit(X, X[:, 0]).edit(X, X[:, 0])
    editor.split(0, 0, cut=100_000_010)
    assert editor.model().nodes_[1].n_rows == 10


def test_a_new_level_and_a_gap_that_training_never_saw_go_where_the_edit_says(loans):
    tree, X, y = loans
    editor = tree.edit(X, y)
    editor.split(0, "job", levels=["fixed", "free", "part"], missing="left")
    editor.split(1, "age", cut=75, missing="right")
    for policy in (editor.model(), editor.model().edit(X[:700], y[:700]).model()):
        row = X.iloc[0].to_dict() | {"age": None}
        assert [policy.apply_one(row | {"job": job}) for job in ("pilot", None)] == [4, 3]
        assert "(age >= 75 or missing)" in str(policy.rules()[1])
        assert "<other>" not in str(policy.rules())


def test_the_result_is_an_ordinary_model_with_no_stale_figure(loans, tmp_path):
    tree, X, y = loans
    before = pickle.dumps(tree)
    editor = tree.edit(X, y)
    editor.split(0, "job", levels=["none"])
    editor.grow(2, max_leaves=3)
    editor.split(1, "income", cut=1500, missing="right")
    policy = editor.model()
    assert pickle.dumps(tree) == before
    assert "cv_error" in tree.cp_table_
    assert list(policy.cp_table_) == ["cp", "n_splits", "rel_error"]
    assert [node.id for node in policy.nodes_ if node.is_edited] == [0, 1]
    assert str(policy.summary()).count("Split, made by hand") == 2
    with pytest.raises(ValueError, match="split by hand"):
        policy.prune("min")
    pruned = policy.prune(max_leaves=4)
    assert (pruned.model_.edited, pruned.model_.edited_missing) == ((0,), ())
    policy.save(tmp_path / "policy.cart")
    for copy in (cart_core.load(tmp_path / "policy.cart"), pickle.loads(pickle.dumps(policy))):
        assert str(copy.summary()) == str(policy.summary())
        assert copy.model_.edited_missing == (1,)


def test_sql_agrees_with_an_edited_tree(loans):
    _, X, y = loans
    editor = CARTClassifier(max_leaves=1).fit(X.iloc[:, :5], y).edit(X, y)
    editor.split(0, "job", levels=["none", "free", "part"], missing="left")
    editor.split(1, "income", cut=1500, missing="right")
    editor.grow(3, max_leaves=4)
    later = X.iloc[:, :5].assign(job=X.job.replace({"part": "pilot", "free": None}))
    with closing(sqlite3.connect(":memory:")) as engine:
        later.to_sql("data", engine)
        scored = pd.read_sql(export.to_sql(editor.model()), engine)
    expected = editor.model().predict_proba(later)[:, 1]
    assert scored.iloc[:, -1].tolist() == pytest.approx(expected)


def test_new_rows_keep_the_rules_and_give_the_figures(loans):
    tree, X, y = loans
    later = X.sample(900, random_state=0).dropna()
    labels = y[later.index]
    plain = pickle.loads(pickle.dumps(tree)).set_params(shrinkage=0)
    refreshed = plain.edit(later[later.columns[::-1]], labels).model()
    leaves = tree.apply(later)
    assert (refreshed.apply(later) == leaves).all()
    assert [r.conditions for r in refreshed.rules()] == [r.conditions for r in tree.rules()]
    rates = (labels == "bad").groupby(leaves).transform("mean")
    assert refreshed.predict_proba(later)[:, 0] == pytest.approx(rates.to_numpy())


def test_a_fitted_side_for_gaps_outlasts_rows_that_have_none(tmp_path):
    x = np.r_[np.arange(40.0), [np.nan] * 5]
    X, y = pd.DataFrame({"x": x, "twin": np.nan_to_num(x)}), np.where(x < 30, 0.0, 1.0)
    tree = CARTRegressor(max_leaves=2).fit(X, y)
    tree.edit(X[:40], y[:40]).model().save(tmp_path / "later.cart")
    later = cart_core.load(tmp_path / "later.cart")
    for model in (tree, later, later.edit(X[:40], y[:40]).model()):
        assert str(model.rules()[1].conditions[0]) == "(x >= 30 or missing)"
        assert model.apply_one({"x": None, "twin": 0}) == 2
        assert not model.nodes_[0].is_edited


def test_new_rows_may_lack_a_class_but_not_add_one():
    X, y = np.arange(90.0)[:, None] % 30, np.repeat(["a", "b", "c"], 30)
    tree = CARTClassifier(max_leaves=1).fit(X, y)
    refreshed = tree.edit(X[30:], y[30:]).model()
    assert refreshed.predict_proba(X[:1]).tolist() == [[0, 0.5, 0.5]]
    with pytest.raises(ValueError, match="'d', which is not among"):
        tree.edit(X[:2], ["a", "d"])
    with pytest.raises(ValueError, match="2 outputs, but the model has 1"):
        tree.edit(X, np.c_[y, y])


@pytest.mark.parametrize("kind", [CARTClassifier, CARTRegressor])
def test_outputs_are_matched_by_name(loans, kind):
    _, X, _ = loans
    y = pd.DataFrame({"decade": X.age // 10, "owns": X.owner * 1, "late": (X.age > 70) * 1})
    tree = kind(max_leaves=4).fit(X, y)
    refreshed = tree.edit(X, y[["late", "decade", "owns"]]).model()
    assert refreshed.predict(X) == pytest.approx(tree.predict(X))


def test_a_level_that_a_node_never_saw_keeps_its_side_on_new_rows():
    X = pd.DataFrame({"job": list("aaaaaabbb" * 5 + "c" * 10), "old": [0] * 45 + [1] * 10})
    tree = CARTRegressor(cp=0).fit(X, X.job.map({"a": 0, "b": 1, "c": 50}) + 0.0)
    editor = tree.edit(X, X.job.map({"a": 0, "b": 1, "c": 50}))
    editor.split(0, "old")
    editor.grow(1)
    later = pd.DataFrame({"job": list("abbbbbbbcc"), "old": [0] * 9 + [1]})
    refreshed = editor.model().edit(later, np.arange(10.0)).model()
    assert (refreshed.apply(later) == editor.model().apply(later)).all()


@every_criterion
def test_growth_below_a_node_is_that_of_a_fit(criterion):
    problem = generate(4, criterion, 300, weighted=True, gaps=0.15)
    sizes = problem.fit(min_samples_leaf=5).cp_table_["n_splits"] + 1
    editor = editor_of(problem, cp=0.01, min_samples_leaf=5)
    fitted = editor.model()
    for node in [node.id for node in fitted.nodes_ if not node.is_leaf][:4]:
        editor.collapse(node)
        editor.grow(node)
    assert_same_tree(editor.model(), fitted, exactly=False)
    for n_leaves in range(2, 12):
        editor.grow(0, max_leaves=n_leaves)
        assert editor.model().get_n_leaves() == n_leaves
        if n_leaves in sizes:
            expected = problem.fit(min_samples_leaf=5, max_leaves=n_leaves)
            assert (editor.model().apply(problem.frame) == expected.apply(problem.frame)).all()


def test_a_moved_cut_keeps_the_splits_below(loans):
    tree, X, y = loans
    editor = tree.edit(X, y)
    editor.split(0, "age", cut=29)
    editor.grow(2, max_leaves=3)
    editor.split(1, "job")
    texts = [str(node.split) for node in editor.model().nodes_]
    editor.move_cut(0, 30)
    policy = editor.model()
    assert [str(node.split) for node in policy.nodes_] == ["age < 30", *texts[1:]]
    assert policy.nodes_[1].n_rows == (X.age < 30).sum()


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda e: e.split(1, "age", cut=50), "age < 50 at node 1 has an empty side.* goes right"),
        (lambda e: e.split(0, "age", missing="apart"), "empty side"),
        (lambda e: e.split(0, "job", levels=[]), "empty side.* goes left"),
        (lambda e: e.move_cut(0, 22), "age < 25 at node 1 has an empty side.* Collapse that node"),
        (lambda e: e.split(0, "job", levels=["pilot"]), "no level 'pilot'. Its levels are"),
        (lambda e: e.split(0, "job", levels=[3]), "no level 3"),
        (lambda e: e.split(0, "job", levels=[None]), "missing value, not a level"),
        (lambda e: e.split(0, "job", levels="none"), r"a list, such as \['none'\]"),
        (lambda e: e.split(0, "job", cut=2), "has categories"),
        (lambda e: e.split(0, "age", levels=[20]), "has no categories"),
        (lambda e: e.split(0, "grade", levels=["C"]), "must be its lowest, from A on"),
        (lambda e: e.split(0, "grade", cut="A"), "empty side: it is the lowest level"),
        (lambda e: e.split(0, "grade", levels=list("ABC")), "empty side"),
        (lambda e: e.split(0, "owner", levels=[True]), "from false on"),
        (lambda e: e.split(0, "age", cut=np.nan), "no cut for column 'age'"),
        (lambda e: e.split(0, "opened", cut=5), "Give a date"),
        (lambda e: e.split(0, "age", cut=30, levels=[1]), "just one of"),
        (lambda e: e.split(0, "age", cut=30, missing="up"), "missing must be"),
        (lambda e: e.split(0, "weight"), "no column 'weight'"),
        (lambda e: e.split(5, "age"), "no node 5: the tree has 5 nodes"),
        (lambda e: e.collapse(-1), "no node -1"),
        (lambda e: e.move_cut(2, 20), "is a leaf"),
        (lambda e: e.grow(0, max_leaves=0), "max_leaves"),
        (lambda e: e.grow(3), "worth the price"),
    ],
)
def test_an_impossible_edit_says_why_and_changes_nothing(loans, edit, message):
    tree, X, y = loans
    editor = tree.prune(max_leaves=2).edit(X, y)
    editor.split(0, "age", cut=30)
    editor.split(1, "age", cut=25)
    state = state_of(editor)
    with pytest.raises(ValueError, match=message):
        edit(editor)
    assert state_of(editor) == state


def test_rows_that_leave_a_branch_empty_are_refused(loans):
    tree, X, y = loans
    with pytest.raises(
        ValueError, match=r"On these rows, the split age < 30 at node 0 has an empty"
    ):
        tree.edit(X[X.age > 40], y[X.age > 40])


def test_constraints_hold_for_edits(loans):
    _, X, y = loans
    tree = CARTClassifier(monotonic_cst={"age": -1}, interaction_cst=[["age", "job"]], max_depth=1)
    editor = tree.fit(X, y).edit(X, y)
    with pytest.raises(ValueError, match="monotonic constraint: the outcome rises"):
        editor.split(0, "age", cut=30)
    editor.split(0, "job")
    with pytest.raises(ValueError, match=r"'grade' share a rule with .* node 1: 'job'"):
        editor.split(1, "grade", cut="B")
    assert {split.feature for split in editor.candidates(1)} <= {"age", "job"}
    with pytest.raises(ValueError, match="max_depth=1"):
        editor.grow(1, max_leaves=2)


def test_any_edits_leave_a_constrained_tree_monotonic():
    rng = np.random.default_rng(0)
    problem = generate(0, "squared_error", 400, ["smooth"] * 2)
    problem.y[:, 0] = problem.X.sum(axis=1) + rng.normal(0, 2, 400)
    editor = editor_of(problem, monotonic_cst=[1, 1], max_leaves=12)
    grid = np.stack(np.meshgrid(*[np.linspace(-4, 4, 40)] * 2), axis=-1).reshape(-1, 2)
    n_made = 0
    for _ in range(150):
        try:
            any_edit(rng, editor, problem)
        except ValueError:
            continue
        n_made += 1
        values = editor.model().predict(grid).reshape(40, 40)
        assert min(np.diff(values, axis=0).min(), np.diff(values, axis=1).min()) >= 0
    assert n_made > 40


def test_costs_rank_the_candidates(loans):
    _, X, y = loans
    free, costly = (
        CARTClassifier(feature_costs=costs).fit(X, y).edit(X, y).candidates(0)
        for costs in (None, {"age": 1000})
    )
    assert (free[0].feature, costly[0].feature != "age") == ("age", True)
    gain = next(split.improvement for split in costly if split.feature == "age")
    assert gain == pytest.approx(free[0].improvement / 1000)


@pytest.mark.parametrize("form", [np.array, sparse.csr_array, sparse.csc_array])
@pytest.mark.parametrize("n_jobs", [1, 2])
def test_an_editor_keeps_its_own_copy_of_the_rows(form, n_jobs):
    rng = np.random.default_rng(0)
    dense = rng.normal(size=(20_000, 4)) * (rng.random((20_000, 4)) < 0.7)
    X, y, weights = form(dense), dense[:, 0] + dense[:, 1] ** 2, rng.random(20_000)
    tree = CARTRegressor(max_depth=4, cp=0, n_jobs=n_jobs).fit(X, y, weights)
    editor = tree.edit(X, y, weights)
    for array in (X if form is np.array else X.data, y, weights):
        array[:] = 1
    editor.grow(0)
    editor.move_cut(0, tree.nodes_[0].split.cut)
    assert editor.model().predict(dense) == pytest.approx(tree.predict(dense))
    with pytest.raises(ValueError, match="at node 1 has an empty side"):
        editor.split(1, "x0", cut=99)


def test_a_table_of_counts_is_edited_as_its_rows_would_be(loans):
    _, X, y = loans
    rows = X[["job", "grade", "owner"]].assign(status=y)
    cells = rows.value_counts().reset_index().query("count > 0")
    outlines = []
    for table, weights in ((rows, None), (cells, cells["count"])):
        features = table[["job", "grade", "owner"]]
        tree = CARTClassifier(max_leaves=1, shrinkage=3).fit(features, table.status, weights)
        editor = tree.edit(features, table.status, weights)
        editor.split(0, "grade", cut="C")
        editor.grow(1, max_leaves=2)
        outlines.append(str(editor))
    assert outlines[0] == outlines[1]


def test_equal_rows_of_different_groups_are_no_copies_in_an_edit(loans):
    _, X, y = loans
    rows = np.arange(600) % 200
    X, y, groups = X.iloc[rows], y.iloc[rows], np.arange(600) // 20
    tree = CARTClassifier(max_leaves=6, shrinkage=20).fit(X, y, groups=groups)
    assert tree.edit(X, y).model().model_.repeats.kind == "copies"
    same = tree.edit(X, y, groups=groups).model()
    assert same.predict_proba(X) == pytest.approx(tree.predict_proba(X))


def test_a_taught_tree_becomes_one_of_the_rows(loans):
    _, X, y = loans
    taught = CARTClassifier(teacher="forest", max_leaves=4).fit(X, y)
    policy = taught.edit(X, y).model()
    assert not policy.model_.is_taught
    assert policy.predict_proba(X)[:, 0].mean() == pytest.approx((y == "bad").mean())
