"""rpart's well-known trees for the 891 passengers of Kaggle's Titanic training table."""

import numpy as np
import pandas as pd
import pytest

from cart_core import CARTClassifier
from cart_core.datasets import load_titanic

# A bit for each row of the bundled table: set for those passengers, or others with equal values.
IN_KAGGLE_TABLE = bytes.fromhex(
    "efdfef3f4ccf5bcad678e75a99af75778f7b7fd1ffc2c796dd7f2fc4bfefcd333ff41739ffdef54afe"
    "dfd95dbb7fa770e91cd57bd3fbfcf97e7cd5f1fe6c0ffefb68f2cbff5efc3f0589edb0eff7dffad23d"
    "fbedf9fcf25eb4fb6dbedbadcde9d5e63df5efbfbdf6ffbfeffd2f5bff9bfcdf9af6d62bbf7dbfaf72"
    "edfd5f67b7ff7773cdc5ff934f5fbffe1dbbf93bea66d72ee38dedfff2633bf5819a3cffd9c1831d88"
)


@pytest.fixture(scope="module")
def passengers():
    X, y = load_titanic()
    chosen = np.unpackbits(np.frombuffer(IN_KAGGLE_TABLE, np.uint8), count=len(y)).astype(bool)
    return pd.DataFrame(X)[chosen], np.asarray(y)[chosen]


def leaf_sizes(model, X):
    return sorted(np.unique(model.apply(X), return_counts=True)[1])


def test_sex_alone_gives_rparts_two_leaves(passengers):
    X, y = passengers
    assert leaf_sizes(CARTClassifier.rpart().fit(X[["sex"]], y), X) == [314, 577]


def test_seven_columns_give_rparts_tree(passengers):
    X, y = passengers
    model = CARTClassifier.rpart().fit(X, y)
    assert leaf_sizes(model, X) == sorted([553, 9, 15, 27, 37, 10, 16, 54, 170])
    assert (model.predict(X) == y).sum() == 748
    # rpart prints 0.010234 for the fifth, because it only approximates weakest-link pruning.
    expected = [0.444444, 0.030702, 0.023392, 0.020468, 0.010721, 0.01]
    assert model.cp_table_["cp"] == pytest.approx(expected, abs=5e-7)
