"""The command's choice of search."""

import numpy as np
from cli_runs import ok, refused

import cart_core


def test_the_lookahead_finds_xor_and_is_for_a_single_tree(tmp_path):
    X = np.random.default_rng(0).normal(size=(400, 5)).round(2)
    y = (X[:, 1] > 0) ^ (X[:, 3] > 0)
    data, saved = tmp_path / "xor.csv", tmp_path / "xor.cart"
    np.savetxt(data, np.c_[X, y], "%g", ",", header="a,b,c,d,e,y", comments="")
    fit = ("fit", data, "--target", "y", "--search", "lookahead")
    assert "A tree of 4 rules" in ok(*fit, "--folds", 0, "-o", saved).out
    model = cart_core.load(saved)
    assert model.search == "lookahead"
    assert (model.predict(dict(zip("abcde", X.T, strict=True))) == y).mean() > 0.99
    assert "--search is for a single tree" in refused(*fit, "--trees", 5)
