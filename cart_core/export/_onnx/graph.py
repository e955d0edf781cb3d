"""Builds an ONNX graph. Only `to_onnx` imports this, and so only it needs the onnx package."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import count
from typing import Any

import numpy as np
import onnx
from numpy.typing import DTypeLike, NDArray
from onnx import helper, numpy_helper

_ML = "ai.onnx.ml"
#: The oldest versions in which LabelEncoder takes float64.
_OPSETS = {"": 20, _ML: 4}
_IR_VERSION = 9
#: Protocol Buffers stop at 2 GiB. This leaves room for all but the tables.
_MAX_BYTES = 2_000_000_000

Dimensions = Sequence[int | str]


def type_code(dtype: DTypeLike) -> int:
    return int(helper.np_dtype_to_tensor_dtype(np.dtype(dtype)))


def free_names(reserved: Iterable[str]) -> Iterator[str]:
    """Names for a graph's inner values."""
    taken = set(reserved)
    return (name for i in count() if (name := f"v{i}") not in taken)


class Graph:
    """Each method adds to the graph. Values are known by name."""

    def __init__(self, names: Iterator[str], outer: "Graph | None" = None) -> None:
        self._names = names
        self._whole: Graph = outer._whole if outer else self
        self._n_bytes = 0
        self._nodes: list[onnx.NodeProto] = []
        self._constants: list[onnx.TensorProto] = []
        self._inputs: list[onnx.ValueInfoProto] = []
        self._outputs: list[onnx.ValueInfoProto] = []

    @staticmethod
    def array(values: Sequence[Any]) -> NDArray[Any]:
        """Built-in values of one type, in the form that ONNX takes on every platform."""
        dtypes = {str: object, int: np.int64, float: np.float64, bool: np.bool_}
        return np.array(values, dtypes[type(values[0])])

    def subgraph(self) -> "Graph":
        """An empty graph that can read this one's values."""
        return Graph(self._names, self)

    def input(self, dtype: DTypeLike, shape: Dimensions, name: str = "", doc: str = "") -> str:
        name = name or next(self._names)
        self._inputs.append(helper.make_tensor_value_info(name, type_code(dtype), shape, doc))
        return name

    def output(self, value: str, dtype: DTypeLike, shape: Dimensions, name: str = "") -> None:
        name = name or next(self._names)
        self._nodes.append(helper.make_node("Identity", [value], [name]))
        self._outputs.append(helper.make_tensor_value_info(name, type_code(dtype), shape))

    def constant(self, values: Any, dtype: DTypeLike | None = None) -> str:
        name = next(self._names)
        self._constants.append(self._tensor(np.asarray(values, dtype), name))
        return name

    def apply(self, operator: str, *inputs: str, n_outputs: int = 1, **attributes: Any) -> str:
        """The operator's first output."""
        names = [next(self._names) for _ in range(n_outputs)]
        self._nodes.append(helper.make_node(operator, inputs, names, **attributes))
        return names[0]

    def look_up(self, value: str, table: dict[Any, Any], default: Any) -> str:
        """``table.get(value, default)`` for each element. The table may not be empty."""
        keys, values = self.array(list(table)), self.array(list(table.values()))
        return self.apply(
            "LabelEncoder",
            value,
            domain=_ML,
            keys_tensor=self._tensor(keys),
            values_tensor=self._tensor(values),
            default_tensor=self._tensor(np.array([default], values.dtype)),
        )

    def _tensor(self, array: NDArray[Any], name: str | None = None) -> onnx.TensorProto:
        self._whole._n_bytes += array.nbytes
        if self._whole._n_bytes > _MAX_BYTES:
            raise ValueError(
                "This model cannot be written for ONNX: it needs more than the 2 GB that a file "
                "holds. Fit fewer trees, or smaller ones with max_depth or min_samples_leaf."
            )
        return numpy_helper.from_array(array, name)

    def proto(self, name: str) -> onnx.GraphProto:
        return helper.make_graph(self._nodes, name, self._inputs, self._outputs, self._constants)

    def model(self, version: str, metadata: dict[str, str]) -> onnx.ModelProto:
        model = helper.make_model(
            self.proto("cart_core"),
            ir_version=_IR_VERSION,
            opset_imports=[helper.make_opsetid(*opset) for opset in _OPSETS.items()],
            producer_name="cart_core",
            producer_version=version,
        )
        helper.set_model_props(model, metadata)
        return model
