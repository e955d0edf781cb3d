"""Survival models on the command line, against the library."""

import json
import math

import pytest
from cli_runs import ok, refused, run, save
from pytest import approx
from survival_cases import patients

from cart_core import CARTSurvival, ForestSurvival, evaluate, load

X, Y = patients(200)
COLUMNS = {**X.to_dict("list"), **Y.to_dict("list")}
FIT = ("--target", "days", "--event")


def with_events(censored, died):
    return COLUMNS | {"died": [died if each else censored for each in COLUMNS["died"]]}


@pytest.mark.parametrize(
    ("options", "estimator"), [((), CARTSurvival()), (("--trees", 5), ForestSurvival(5))]
)
def test_fit_predict_show_and_evaluate(tmp_path, options, estimator):
    data, path, model = save(tmp_path, COLUMNS), tmp_path / "m.cart", estimator.fit(X, Y)
    page = tmp_path / "r.html"
    done = ok("fit", data, *FIT, "died", "-o", path, "--json", "--report", page, *options)
    assert f"Task: survival, with {Y['died'].sum()} events" in done.err
    fitted = json.loads(done.out)
    assert (fitted["task"], fitted["target"], fitted["event"]) == ("survival", "days", "died")
    assert 0.65 < fitted["score"]["concordance_index"] < model.score(X, Y)
    assert "Survival curves" in page.read_text()

    rows = ok("predict", path, data, "--times", 100, 0.5).rows
    assert list(rows[0]) == ["prediction", "median", "survival_100", "survival_0.5"]
    columns = [[float(row[name] or math.inf) for row in rows] for name in rows[0]]
    expected = [model.predict(X), model.predict_median(X), *model.predict_survival(X, [100, 0.5]).T]
    assert columns == [approx(column) for column in expected]
    assert "" in [row["median"] for row in rows]
    assert json.loads(ok("evaluate", path, data, "--json").out) == evaluate(model, X, Y).to_dict()
    assert "stability index" in ok("compare", path, data, data).out
    if not options:
        assert ok("show", path, "--curves", tmp_path / "c.svg").out == f"{model.rules()}\n"
        assert "Rule 1" in (tmp_path / "c.svg").read_text()
        assert "risk_low" in ok("evaluate", path, data, "--rules").out
        assert "stage" in ok("stability", path, data, "--resamples", 2).out


@pytest.mark.parametrize(
    ("censored", "died", "event"),
    [
        ("FALSE", "TRUE", "died"),
        ("no", "Yes", "died"),
        ("0.0", "1.0", "died"),
        (1, 2, "died=2"),
        (1, 0, "died=0"),
        ("alive", "Dead", "died=dead"),
    ],
)
def test_the_model_keeps_how_the_event_is_spelled(tmp_path, censored, died, event):
    data, path = save(tmp_path, with_events(censored, died)), tmp_path / "m.cart"
    ok("fit", data, *FIT, event, "-o", path, "--folds", 0)
    model = CARTSurvival().fit(X, Y)
    assert load(path).predict(X).tolist() == model.predict(X).tolist()
    assert json.loads(ok("evaluate", path, data, "--json").out) == evaluate(model, X, Y).to_dict()


def test_a_row_that_lacks_its_time_or_event_is_left_out(tmp_path):
    gaps = {"days": [None, *COLUMNS["days"][1:]], "died": [*COLUMNS["died"][:-1], "NA"]}
    data, path = save(tmp_path, COLUMNS | gaps), tmp_path / "m.cart"
    assert "2 rows lacked a target" in ok("fit", data, *FIT, "died", "-o", path, "--folds", 0).err
    assert "on 198 rows" in ok("evaluate", path, data).out


def test_other_states_are_censored_and_that_is_said(tmp_path):
    states = [2 if died else i % 2 for i, died in enumerate(COLUMNS["died"])]
    said = ok("fit", save(tmp_path, COLUMNS | {"died": states}), *FIT, "died=2", "--folds", 0).err
    assert "taken as censored: '0', '1'" in said
    assert f"with {Y['died'].sum()} events" in said


def test_mistakes_are_named(tmp_path):
    data, path = save(tmp_path, COLUMNS), tmp_path / "m.cart"
    coded = save(tmp_path, with_events(1, 2), "r.csv")
    assert "--event died=VALUE" in refused("fit", coded, *FIT, "died")
    assert "is never" in refused("fit", data, *FIT, "died=dead")
    assert "is the target" in refused("fit", data, *FIT, "days")
    assert "swapped" in refused("fit", data, "--target", "died", "--event", "days")
    assert "--numeric" in refused("fit", data, "--target", "stage", "--event", "died")
    assert "no use" in refused("fit", data, *FIT, "died", "--criterion", "poisson")
    ok("fit", data, "--target", "days", "-o", path, "--folds", 0)
    assert "survival model" in refused("predict", path, data, "--times", 1)
    assert "survival model" in refused("evaluate", path, data, "--event", "died")
    assert "survival tree" in refused("show", path, "--curves", tmp_path / "c.png")
    assert "0 or more" in run("predict", path, data, "--times", "nan").err
