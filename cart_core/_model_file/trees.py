"""One tree as a run of arrays, without the fields that follow from the others."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._model.leaf_shares import LeafShares
from .._model.tree import (
    IS_MISSING,
    LEAF,
    NODE,
    ORDERED,
    SPLIT,
    SUBSET,
    AnyTree,
    SparseTree,
    Tree,
    surrogate_mask,
)
from .arrays import MAX_INT32, ArrayReader, ArrayWriter
from .checks import TreeCheck
from .faults import FileFault, require
from .header import TreeEntry
from .shape import NOT_A_TREE, Shape, shape_of

#: The small fields of inner nodes, and the largest value of each.
_INNER_FIELDS = {"heavier": 1, "n_surrogates": 65535, "n_competitors": 255}


def pack_tree(
    tree: AnyTree, arrays: ArrayWriter, check: TreeCheck, *, has_complexities: bool
) -> None:
    _check_derivable(tree)
    check(tree)
    _pack_nodes(tree.nodes, arrays, has_complexities)
    _pack_splits(tree, arrays)
    arrays.integers(tree.levels)
    if isinstance(tree, SparseTree):
        _pack_shares(tree.shares, tree.nodes["left"] == LEAF, arrays)
    else:
        arrays.floats(tree.values.ravel())


def unpack_tree(entry: TreeEntry, arrays: ArrayReader, check: TreeCheck) -> AnyTree:
    nodes = _unpack_nodes(entry.n_nodes, arrays, has_complexities=entry.pruning is not None)
    splits = _unpack_splits(nodes, arrays)
    levels = arrays.integers("levels", _total(splits["n_levels"], "levels"))
    tree: AnyTree
    if entry.is_sparse:
        shares = _unpack_shares(nodes["left"] == LEAF, check.width, arrays)
        tree = SparseTree(nodes, splits, levels, shares)
    else:
        values = arrays.floats("values", len(nodes) * check.width)
        tree = Tree(nodes, splits, levels, values.reshape(len(nodes), -1))
    check(tree)
    return tree


def _pack_shares(shares: LeafShares, is_leaf: NDArray[np.bool_], arrays: ArrayWriter) -> None:
    arrays.floats(shares.root)
    arrays.floats(shares.scales[is_leaf], default=0)
    arrays.integers(np.diff(shares.starts)[is_leaf])
    arrays.integers(shares.classes)
    arrays.floats(shares.listed)


def _unpack_shares(is_leaf: NDArray[np.bool_], width: int, arrays: ArrayReader) -> LeafShares:
    root, n_leaves = arrays.floats("root", width), int(is_leaf.sum())
    scales, counts = np.zeros(len(is_leaf)), np.zeros(len(is_leaf) + 1, np.intp)
    scales[is_leaf] = arrays.floats("scale", n_leaves, default=0)
    counts[1:][is_leaf] = arrays.integers("n_listed", n_leaves, most=width)
    n_listed = _total(counts, "listed classes")
    classes = arrays.integers("classes", n_listed, most=width - 1).astype(np.uint16)
    return LeafShares(root, scales, counts.cumsum(), classes, arrays.floats("listed", n_listed))


def _pack_nodes(nodes: NDArray[Any], arrays: ArrayWriter, has_complexities: bool) -> None:
    is_inner = nodes["left"] != LEAF
    arrays.integers(is_inner)
    arrays.integers(nodes["n_rows"][~is_inner])
    for name in _INNER_FIELDS:
        arrays.integers(nodes[name][is_inner], default=0)
    if has_complexities:
        arrays.floats(nodes["complexity"][is_inner])
    arrays.floats(nodes["weight"], default=nodes["n_rows"])
    arrays.floats(nodes["impurity"])
    arrays.floats(nodes["risk"], default=nodes["impurity"])


def _unpack_nodes(n_nodes: int, arrays: ArrayReader, has_complexities: bool) -> NDArray[Any]:
    is_inner = arrays.integers("is_inner", n_nodes, most=1).astype(bool)
    shape = shape_of(is_inner)
    inner = np.flatnonzero(is_inner)
    nodes = np.zeros(n_nodes, dtype=NODE)
    nodes["left"], nodes["right"], nodes["depth"] = shape.left, shape.right, shape.depth
    leaf_rows = arrays.integers("leaf_rows", n_nodes - len(inner))
    nodes["n_rows"] = _rows_of_nodes(leaf_rows, shape)
    for name, most in _INNER_FIELDS.items():
        nodes[name][inner] = arrays.integers(name, len(inner), default=0, most=most)
    nodes["first_split"] = _starts(_splits_per_node(nodes))
    if has_complexities:
        nodes["complexity"][inner] = arrays.floats("complexity", len(inner))
    nodes["weight"] = arrays.floats("weight", n_nodes, default=nodes["n_rows"])
    nodes["impurity"] = arrays.floats("impurity", n_nodes)
    nodes["risk"] = arrays.floats("risk", n_nodes, default=nodes["impurity"])
    return nodes


def _pack_splits(tree: AnyTree, arrays: ArrayWriter) -> None:
    splits = tree.splits
    kind = splits["kind"]
    is_surrogate = surrogate_mask(tree.nodes, len(splits))
    arrays.integers(splits["feature"])
    arrays.integers(kind, default=0)
    arrays.integers(splits["n_rows"], default=_usual_split_rows(tree.nodes, is_surrogate))
    arrays.floats(splits["score"])
    arrays.floats(splits["cut"][kind <= ORDERED])
    arrays.integers(splits["n_levels"][kind == SUBSET])
    arrays.integers(splits["flipped"][is_surrogate], default=0)
    arrays.floats(splits["adjusted"][is_surrogate])


def _unpack_splits(nodes: NDArray[Any], arrays: ArrayReader) -> NDArray[Any]:
    n_splits = _total(_splits_per_node(nodes), "splits")
    feature = arrays.integers("feature", n_splits)  # read before a damaged count can allocate
    splits = np.zeros(n_splits, dtype=SPLIT)
    splits["feature"] = feature
    splits["kind"] = kind = arrays.integers("kind", n_splits, default=0, most=IS_MISSING)
    is_surrogate = surrogate_mask(nodes, n_splits)
    usual_rows = _usual_split_rows(nodes, is_surrogate)
    splits["n_rows"] = arrays.integers("split_rows", n_splits, default=usual_rows)
    splits["score"] = arrays.floats("score", n_splits)
    cuts, subsets, surrogates = map(np.flatnonzero, (kind <= ORDERED, kind == SUBSET, is_surrogate))
    splits["cut"][cuts] = arrays.floats("cut", len(cuts))
    splits["n_levels"][subsets] = arrays.integers("n_levels", len(subsets))
    splits["first_level"] = _starts(splits["n_levels"])
    splits["flipped"][surrogates] = arrays.integers("flipped", len(surrogates), default=0, most=1)
    splits["adjusted"][surrogates] = arrays.floats("adjusted", len(surrogates))
    return splits


def _check_derivable(tree: AnyTree) -> None:
    """Make sure that loading will work out the very fields that saving leaves out."""
    nodes, splits = tree.nodes, tree.splits
    is_inner = nodes["left"] != LEAF
    shape = shape_of(is_inner)
    for name in ("left", "right", "depth"):
        if not np.array_equal(nodes[name], getattr(shape, name)):
            raise FileFault(NOT_A_TREE)
    rows = _rows_of_nodes(nodes["n_rows"][~is_inner], shape)
    require(np.array_equal(nodes["n_rows"], rows), "its nodes' rows do not add up")
    in_order = _tile(nodes["first_split"], _splits_per_node(nodes), len(splits))
    require(in_order, "its splits are not laid out in the order of their nodes")
    level_counts = np.where(splits["kind"] == SUBSET, splits["n_levels"], 0)
    in_order = _tile(splits["first_level"], level_counts, len(tree.levels))
    require(in_order, "its categories are not laid out in the order of their splits")


def _tile(firsts: NDArray[Any], counts: NDArray[Any], length: int) -> bool:
    """Whether these ranges cover `length` entries, one after another."""
    return bool(counts.sum() == length and np.all((firsts == _starts(counts)) | (counts == 0)))


def _starts(counts: NDArray[Any]) -> NDArray[np.int64]:
    starts: NDArray[np.int64] = np.cumsum(counts, dtype=np.int64) - counts
    return starts


def _total(counts: NDArray[Any], what: str) -> int:
    total = int(counts.sum(dtype=np.int64))
    if total > MAX_INT32:
        raise FileFault(f"oversized: a tree may have at most {MAX_INT32:,} {what}.")
    return total


def _splits_per_node(nodes: NDArray[Any]) -> NDArray[np.int32]:
    counts: NDArray[np.int32] = (nodes["left"] != LEAF).astype(np.int32)
    counts += nodes["n_surrogates"]
    counts += nodes["n_competitors"]
    return counts


def _rows_of_nodes(leaf_rows: NDArray[Any], shape: Shape) -> NDArray[np.int64]:
    _total(leaf_rows, "rows")
    rows = np.zeros(len(shape.end) + 1, dtype=np.int32)
    rows[np.flatnonzero(shape.left == LEAF)] = leaf_rows
    before = _starts(rows)
    return before[shape.end] - before[:-1]


def _usual_split_rows(nodes: NDArray[Any], is_surrogate: NDArray[np.bool_]) -> NDArray[np.int32]:
    """Without gaps, a split is scored on all its node's rows and a surrogate routes none."""
    return np.where(is_surrogate, 0, np.repeat(nodes["n_rows"], _splits_per_node(nodes)))
