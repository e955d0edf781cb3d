"""What needs a single tree refuses a forest, and works on the tree that the error names."""

import pytest

from cart_core import CARTClassifier, ForestClassifier, export, plot
from cart_core.datasets import load_titanic

pytestmark = pytest.mark.quick

ONLY_FOR_TREES = [
    *("apply_one", "cp_", "cp_table_", "decision_path", "explain", "get_depth"),
    *("get_n_leaves", "nodes_", "prune", "rules", "summary"),
]


@pytest.fixture(scope="module")
def forest():
    return ForestClassifier(3, max_depth=2).fit(*load_titanic())


@pytest.mark.parametrize("name", ONLY_FOR_TREES)
def test_a_trees_attribute_points_to_the_members(forest, name):
    with pytest.raises(AttributeError, match=rf"estimators_\[i\]\.{name}"):
        getattr(forest, name)
    assert isinstance(forest.estimators_[0], CARTClassifier)
    assert hasattr(forest.estimators_[0], name)


@pytest.mark.parametrize("show", [plot.tree, plot.pruning, export.to_dot])
def test_a_view_of_one_tree_points_to_the_members(forest, show):
    from matplotlib.figure import Figure

    options = {"ax": Figure().add_subplot()} if show in (plot.tree, plot.pruning) else {}
    with pytest.raises(TypeError, match=r"estimators_\["):
        show(forest, **options)
    assert show(forest.estimators_[0], **options)
