"""--exposure, in each command that fits or judges."""

import json

import pytest
from cli_runs import ok, refused
from policies import policies, tree

import cart_core

X, CLAIMS, YEARS, _ = policies(400)
TABLE = X.assign(claims=CLAIMS, years=YEARS)
RATES = ("--target", "claims", "--exposure", "years")


@pytest.fixture
def data(tmp_path):
    TABLE.to_csv(tmp_path / "data.csv", index=False)
    return tmp_path / "data.csv"


def test_the_commands_agree_with_the_library(data, tmp_path):
    saved, model = tmp_path / "m", tree().fit(X, CLAIMS, exposure=YEARS)
    fit = json.loads(ok("fit", data, *RATES, "-o", saved, "--json").out)
    assert cart_core.load(saved).predict(X) == pytest.approx(model.predict(X))
    assert [rule["events"] for rule in fit["rules"]] == [rule.events for rule in model.rules()]
    assert fit["score"]["totals"]["exposure"] == pytest.approx(YEARS.sum())

    judged = ok("evaluate", saved, data, "--rules", "--json", "--report", tmp_path / "r.html")
    own = cart_core.evaluate(model, X, CLAIMS, exposure=YEARS)
    assert json.loads(judged.out)["deviance"] == pytest.approx(own.deviance)
    assert "exposure_later" in ok("compare", saved, data, data).out
    assert "Stability over 2 refits" in ok("stability", saved, data, "--resamples", 2).out

    ok("show", saved, "--shape", tmp_path / "shape.toml")
    shaped = json.loads(ok("fit", data, *RATES, "--shape", tmp_path / "shape.toml", "--json").out)
    assert [rule["events"] for rule in shaped["rules"]] == [rule.events for rule in model.rules()]

    TABLE.rename(columns={"years": "span"}).to_csv(data, index=False)
    assert "--exposure names another" in refused("evaluate", saved, data)
    renamed = ok("evaluate", saved, data, "--exposure", "span", "--json")
    assert json.loads(renamed.out)["deviance"] == pytest.approx(own.deviance)


def test_rows_with_no_exposure_are_left_out(data):
    TABLE.assign(years=YEARS * (CLAIMS + (YEARS > 0.2) > 0)).to_csv(data, index=False)
    done, n_empty = ok("fit", data, *RATES, "--trees", 5), sum((CLAIMS == 0) & (YEARS <= 0.2))
    assert f"Left out {n_empty} rows with no exposure" in done.err
    assert f"fitted to {400 - n_empty} rows" in done.out


def test_mistakes_are_named(data, tmp_path):
    assert "--criterion poisson" in refused("fit", data, *RATES, "--criterion", "squared_error")
    ok("fit", data, "--target", "years", "--folds", 0, "-o", tmp_path / "m")
    assert "without an exposure" in refused("evaluate", tmp_path / "m", data, "--exposure", "age")
    for years, message in (("", "missing, negative or infinite in row 3"), ("0", "is 0 in row 3")):
        data.write_text(f"x,claims,years\n1,0,1\n2,1,{years}\n3,2,1\n")
        assert message in refused("fit", data, *RATES)
