"""A model of rates stays one in a file or a pickle."""

import pickle
from dataclasses import replace

import numpy as np
import pytest
from damage import loaded_or_refused, parts, places, sealed
from policies import forest, policies, tree

import cart_core
from cart_core._model_file import dumps

X, CLAIMS, YEARS, _ = policies(500)


@pytest.mark.parametrize("make", [tree, forest])
def test_a_saved_model_shows_and_needs_its_exposure(make, tmp_path):
    model = make().fit(X, CLAIMS, exposure={"years": YEARS})
    model.save(tmp_path / "m")
    assert parts((tmp_path / "m").read_bytes())[0]["requires"] == ["exposure"]
    for copy in (cart_core.load(tmp_path / "m"), pickle.loads(pickle.dumps(model))):
        first, second = (getattr(each, "estimators_", [each])[0] for each in (model, copy))
        assert str(first.summary()) == str(second.summary())
        assert "one unit of years" in str(second.rules())
        with pytest.raises(ValueError, match="fitted with an exposure, 'years'"):
            copy.score(X, CLAIMS)


def test_damaged_totals_are_refused_or_whole():
    model = tree(max_leaves=4).fit(X, CLAIMS, exposure=YEARS).model_
    header, arrays = parts(dumps(model, "", {}))
    start = len(parts(dumps(replace(model, event_totals=None), "", {}))[1])
    rng, files = np.random.default_rng(0), []
    for position in rng.integers(start, len(arrays), 300):
        mutant = bytearray(arrays)
        mutant[position] = rng.choice([*b"\x00\x01\x7f\xffBHIfdP=", rng.integers(256)])
        files.append(sealed(header, bytes(mutant)))
    for container, key in [(header, "exposure"), (header, "requires"), *places(header["exposure"])]:
        original = container[key]
        for container[key] in (None, True, False, 0, 1.0, "", [], [[]], {}):
            files.append(sealed(header, arrays))
        container[key] = original
    loaded = list(filter(None, map(loaded_or_refused, files)))
    assert 0 < len(loaded) < len(files)
    for each in loaded:
        estimator = tree()
        estimator.model_ = each
        assert all(rule.events >= 0 and rule.exposure > 0 for rule in estimator.rules())
        assert "events" in str(estimator.rules())
