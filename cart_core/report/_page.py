"""The one public function."""

from typing import Any

from .._model.forest import Forest
from .._model.unwrap import fitted_of
from ._forest_page import forest_page
from ._request import Request
from ._tree_page import tree_page


def to_html(
    model: Any,
    X: Any = None,
    y: Any = None,
    evaluation: Any = None,
    *,
    sample_weight: Any = None,
    exposure: Any = None,
    repeats: str = "auto",
    later: Any = None,
    comparison: Any = None,
    stability: Any = None,
    positive: Any = None,
    label: str | None = None,
    title: str | None = None,
) -> str:
    """Return a report on a fitted tree or forest as one HTML page. Needs the extra ``report``.

    A tree's page has a foldable tree, each node's details, the rules with their evidence, and a
    slider along the pruning sequence. A forest's says what it is and what it relies on. Both have
    the importances and any evaluation. A page loads nothing and holds no rows of data.

    Parameters
    ----------
    model : estimator
        A fitted tree or forest of this package.
    X, y : optional
        Rows to evaluate the model on. A tree and its rules are evaluated at each size.
    evaluation : optional
        In place of `X` and `y`, a result of `cart_core.evaluate`.
    sample_weight : array-like of shape (n_rows,), optional
        The weights of the rows of `X`.
    exposure : array-like of shape (n_rows,), optional
        Their exposure, for a model that was fitted with one.
    repeats : {"auto", "rows", "counts", "copies"}, default="auto"
        How many observations each of those rows is, as in `fit`. It bears on the intervals.
    later : tuple, optional
        ``(X, y)`` or ``(X, y, sample_weight)`` of a later period, to compare with `X` and `y` at
        each size. Its `y` may be None. Any exposure comes fourth.
    comparison : optional
        In place of `later`, a result of `cart_core.compare` for this model.
    stability : optional
        For a tree, a result of `cart_core.stability`.
    positive : label, optional
        The class of interest, as for `cart_core.evaluate`. Rates and gains are of this class.
    label : str, optional
        How the evaluation was obtained, such as ``"Held-out rows, 25% of the file"``.
    title : str, optional
        The page's heading. By default it names the target.

    Returns
    -------
    str
        The page. It is all ASCII, so it can be written in any usual encoding.
    """
    fitted = fitted_of(model)
    label, title = (None if text is None else str(text) for text in (label, title))
    evidence = X, y, sample_weight, repeats, evaluation, later, comparison, stability
    request = Request(model, fitted, *evidence, positive, label, title, exposure)
    if isinstance(fitted, Forest):
        return forest_page(request, fitted)
    return tree_page(request, fitted)
