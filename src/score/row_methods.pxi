# The estimators' one-row methods. As methods of an extension type, they are called with no Python
# frame and find their scorer with no attribute look-up.

cimport cython
from libc.string cimport memcpy
cimport numpy as cnp
from nodes cimport cheapest_among


cdef extern from "Python.h":
    dict attributes_of "PyObject_GenericGetDict"(object instance, void* context)


@cython.binding(False)
@cython.always_allow_keywords(True)
cdef class RowMethods:
    """A base for estimators, which set ``model_`` and define ``_compile_row_scorer``."""

    cdef dict __dict__
    cdef RowScorer scorer

    def predict_one(self, row):
        """predict_one($self, row)\n--\n
        Predict the class or value of one row, in compiled code from argument to result.

        Parameters
        ----------
        row : dict, list, tuple or 1-D array
            Raw values, by name or in the order of the training columns. None is a missing value.
            A dict may leave out columns that the tree does not need.

        Returns
        -------
        A plain Python value, or an array with one for each output.
        """
        cdef RowScorer scorer = row_scorer_of(self)
        cdef double mean
        if scorer.labels:
            return scorer.classes[scorer.labels[scorer.score(row, NULL, NULL)]]
        if scorer.classes is not None:
            return scorer.classes[likeliest(values_of(scorer, row))]
        if not scorer.has_one_output:
            return scorer.model.target.predictions(values_of(scorer, row)[None])[0]
        if len(scorer.trees) == 1:
            return scorer.tree.values[scorer.score(row, NULL, NULL)]
        scorer.score(row, &mean, NULL)
        return mean

    def _first_leaf(self, row):
        return row_scorer_of(self).score(row, NULL, NULL)

    def _all_leaves(self, row):
        """The model, and the row's leaf in each of its trees."""
        cdef RowScorer scorer = row_scorer_of(self)
        cdef cnp.npy_intp n_trees = len(scorer.trees), n_values = scorer.tree.n_values
        cdef cnp.ndarray leaves = cnp.PyArray_SimpleNew(1, &n_trees, cnp.NPY_INTP)
        cdef cnp.ndarray means = cnp.PyArray_SimpleNew(1, &n_values, cnp.NPY_DOUBLE)
        scorer.score(row, <double*>cnp.PyArray_DATA(means), <Py_ssize_t*>cnp.PyArray_DATA(leaves))
        return scorer.model, leaves


@cython.binding(False)
@cython.always_allow_keywords(True)
cdef class ClassRowMethods(RowMethods):
    def predict_proba_one(self, row):
        """predict_proba_one($self, row)\n--\n
        Return the class probabilities of one row, which is as for `predict_one`.

        Returns
        -------
        ndarray of shape (n_classes,), or a list with one for each output
        """
        cdef RowScorer scorer = row_scorer_of(self)
        result = values_of(scorer, row)
        if scorer.has_one_output:
            return result
        return scorer.model.target.per_output(result)


cdef inline cnp.ndarray values_of(RowScorer scorer, object row):
    cdef cnp.npy_intp leaf, size = scorer.tree.n_values
    cdef cnp.ndarray result = cnp.PyArray_SimpleNew(1, &size, cnp.NPY_DOUBLE)
    cdef double* values = <double*>cnp.PyArray_DATA(result)
    if len(scorer.trees) > 1 or not scorer.tree.values:
        scorer.score(row, values, NULL)
    else:
        leaf = scorer.score(row, NULL, NULL)
        memcpy(values, scorer.tree.values + leaf * size, size * sizeof(double))
    return result


cdef inline Py_ssize_t likeliest(cnp.ndarray probabilities) noexcept:
    return cheapest_among(
        <double*>cnp.PyArray_DATA(probabilities), NULL, 0, cnp.PyArray_DIM(probabilities, 0)
    )


cdef inline RowScorer row_scorer_of(RowMethods estimator):
    cdef RowScorer scorer
    with cython.critical_section(estimator):
        scorer = estimator.scorer
    if scorer is None or scorer.model is not attributes_of(estimator, NULL).get("model_"):
        scorer = estimator._compile_row_scorer()
        with cython.critical_section(estimator):
            estimator.scorer = scorer
    return scorer
