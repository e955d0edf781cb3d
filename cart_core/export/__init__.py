"""Write a fitted model for another system. Each export reaches the same leaves as `predict`."""

from ._c.source import to_c
from ._dot import to_dot
from ._json import to_json
from ._onnx.model import to_onnx
from ._pmml.document import to_pmml
from ._python.source import to_python
from ._quantiles import with_interval, with_quantiles
from ._sql.query import to_sql

__all__ = [
    "to_c",
    "to_dot",
    "to_json",
    "to_onnx",
    "to_pmml",
    "to_python",
    "to_sql",
    "with_interval",
    "with_quantiles",
]
