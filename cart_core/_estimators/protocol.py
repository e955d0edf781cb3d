"""scikit-learn's estimator protocol, without importing scikit-learn.

Importing `sklearn.base` costs a scoring process most of a second, so it is imported only inside
methods that scikit-learn itself calls, or that are of no use without it.
"""

import inspect
import sys
from functools import cache
from typing import Any, ClassVar, Literal, Self

from .._support.text import short_repr

_ROUTED_METHODS = ("fit", "score")
_TEACHERS = "teacher__"


class NotFittedError(ValueError, AttributeError):
    """An estimator was used before `fit`.

    Once scikit-learn is loaded, the error raised is also its ``NotFittedError``.
    """

    __module__ = "cart_core"

    def __reduce__(self) -> tuple[Any, ...]:
        return not_fitted_error, self.args


def not_fitted_error(message: str) -> NotFittedError:
    exceptions = sys.modules.get("sklearn.exceptions")
    if exceptions is None:
        return NotFittedError(message)
    return _joined_with(exceptions.NotFittedError)(message)


@cache
def _joined_with(theirs: type) -> type[NotFittedError]:
    return type("NotFittedError", (NotFittedError, theirs), {"__module__": "cart_core"})


class Estimator:
    """Parameters, printing, cloning, tags and metadata routing.

    A subclass's constructor stores each argument, unchecked, under its own name, and its `fit`
    sets ``model_``.
    """

    _estimator_type: ClassVar[Literal["classifier", "regressor"]]
    #: (method, metadata) -> request. Plain data, so that unpickling needs no scikit-learn.
    _requests: dict[tuple[str, str], bool | str | None]

    @classmethod
    @cache
    def _defaults(cls) -> dict[str, Any]:
        parameters = inspect.signature(cls).parameters.values()
        return {p.name: p.default for p in parameters if p.kind is not p.VAR_KEYWORD}

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Return the constructor's parameters by name.

        Parameters
        ----------
        deep : bool, default=True
            Also return those of an estimator that is the teacher, as ``teacher__name``.
        """
        parameters = {name: getattr(self, name) for name in self._defaults()}
        teacher: Any = parameters.get("teacher")
        if deep and hasattr(teacher, "get_params") and not isinstance(teacher, type):
            parameters |= {_TEACHERS + name: value for name, value in teacher.get_params().items()}
        return parameters

    def set_params(self, **parameters: Any) -> Self:
        """Change parameters and return the estimator. The next `fit` checks their values."""
        known, nested = self._defaults(), {}
        teacher: Any = parameters.get("teacher", getattr(self, "teacher", None))
        if hasattr(teacher, "set_params"):
            for name in [name for name in parameters if name.startswith(_TEACHERS)]:
                nested[name.removeprefix(_TEACHERS)] = parameters.pop(name)
        for name, value in parameters.items():
            if name not in known:
                raise ValueError(
                    f"Invalid parameter {name}={short_repr(value)} for {type(self).__name__}. "
                    f"Use one of: {', '.join(known)}."
                )
        if nested:
            teacher.set_params(**nested)
        for name, value in parameters.items():
            setattr(self, name, value)
        return self

    def __repr__(self) -> str:
        defaults = self._defaults()
        changed = [
            f"{name}={short_repr(value)}"
            for name, value in self.get_params(deep=False).items()
            if type(value) is not type(defaults[name]) or value != defaults[name]
        ]
        return f"{type(self).__name__}({', '.join(changed)})"

    def _not_fitted(self) -> NotFittedError:
        return not_fitted_error(f"This {type(self).__name__} is not fitted yet. Call fit first.")

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "model_")

    def __sklearn_clone__(self) -> Self:
        from sklearn.base import clone

        twin = type(self)(**clone(self.get_params(deep=False), safe=False))
        if hasattr(self, "_requests"):
            twin._requests = self._requests
        return twin

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import ClassifierTags, InputTags, RegressorTags, Tags, TargetTags

        classifies = self._estimator_type == "classifier"
        return Tags(
            estimator_type=self._estimator_type,
            input_tags=InputTags(sparse=True, allow_nan=True, string=True),
            target_tags=TargetTags(required=True, multi_output=True),
            classifier_tags=ClassifierTags(multi_label=True) if classifies else None,
            regressor_tags=None if classifies else RegressorTags(),
        )

    def get_metadata_routing(self) -> Any:
        """Return the ``MetadataRequest`` that tells scikit-learn what to pass to this estimator."""
        from sklearn.utils.metadata_routing import MetadataRequest

        routing = MetadataRequest(owner=type(self).__name__)
        requests = getattr(self, "_requests", {})
        for method in _ROUTED_METHODS:
            for name in self._metadata_of(method):
                # "exposure" is also a likely alias of sample_weight, which must not be an error.
                request = requests.get((method, name), False if name == "exposure" else None)
                getattr(routing, method).add_request(param=name, alias=request)
        return routing

    def set_fit_request(self, **requests: bool | str | None) -> Self:
        """Say which metadata scikit-learn's pipelines and searches should pass to `fit`.

        Needs ``sklearn.set_config(enable_metadata_routing=True)``.

        Parameters
        ----------
        **requests : bool, str or None
            For each optional argument of `fit`, such as ``sample_weight``: True to receive it,
            False not to, a name to receive the metadata of that name in its place, or None to
            make passing it an error.
        """
        return self._request("fit", requests)

    def set_score_request(self, **requests: bool | str | None) -> Self:
        """Say which metadata should be passed to `score`, as `set_fit_request` does for `fit`."""
        return self._request("score", requests)

    def _metadata_of(self, method: str) -> list[str]:
        names = inspect.signature(getattr(self, method)).parameters
        return [name for name in names if name not in ("X", "y")]

    def _request(self, method: str, requests: dict[str, bool | str | None]) -> Self:
        from sklearn import get_config
        from sklearn.utils.metadata_routing import UNCHANGED

        if not get_config()["enable_metadata_routing"]:
            raise RuntimeError(
                f"set_{method}_request needs metadata routing. "
                "Turn it on with sklearn.set_config(enable_metadata_routing=True)."
            )
        known = self._metadata_of(method)
        merged = dict(getattr(self, "_requests", {}))  # a copy, since clones share the original
        for name, request in requests.items():
            if name not in known:
                raise TypeError(f"{method} takes no {name!r}. Request one of: {', '.join(known)}.")
            if request == UNCHANGED:
                continue
            is_alias = isinstance(request, str) and request.isidentifier()
            if not (is_alias or request is None or isinstance(request, bool)):
                raise ValueError(
                    f"{name}={request!r} is not valid. Use True, False, None or a name."
                )
            merged[method, name] = request
        self._requests = merged
        return self
