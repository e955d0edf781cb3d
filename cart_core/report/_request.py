"""What a caller asks a page to show beside the model."""

from dataclasses import dataclass
from typing import Any

from .._model.forest import Forest
from .._model.model import Model
from .._rules.sample import Sample
from .._rules.summary import model_title
from ..metrics._classes import as_classes, positions
from ..metrics._evaluation import Evaluation, evaluate, evaluate_predictions
from ..metrics._interest import class_of_interest, refuse_positive, training_tallies
from ._bounds import clip


@dataclass(frozen=True, eq=False)
class Request:
    """The arguments of `to_html`."""

    estimator: Any
    fitted: Model | Forest
    X: Any
    y: Any
    sample_weight: Any
    repeats: str
    evaluation: Any
    later: Any
    comparison: Any
    stability: Any
    positive: Any
    label: str | None
    title: str | None
    exposure: Any

    def heading(self, kind: str) -> str:
        if self.title is not None:
            return self.title
        return model_title(self.fitted.target, kind, clip)

    def judge(self) -> tuple[Evaluation | None, Sample | None]:
        """The fitted model's evaluation, and its rows if they were given."""
        X, y, weights = self.X, self.y, self.sample_weight
        has_rows = any(given is not None for given in (X, y, weights, self.exposure))
        if self.evaluation is not None:
            if has_rows:
                raise ValueError("Give X and y to evaluate on, or a ready evaluation, not both.")
            return self._ready(), None
        if not has_rows:
            return None, None
        if X is None or y is None:
            raise ValueError("An evaluation needs both X and y. Give both, or neither.")
        result = evaluate(
            self.estimator, X, y, weights, exposure=self.exposure, positive=self.positive
        )
        return result, Sample.read(self.fitted, X, y, weights, self.repeats, exposure=self.exposure)

    def evaluate(self, step: Model, values: Any) -> Evaluation:
        """The evaluation of a smaller tree, which has these rows of `Tree.values` for `X`."""
        target = self.fitted.target
        if target.survival is not None:
            return evaluate(self.estimator.prune(cp=step.cp), self.X, self.y, self.sample_weight)
        blocks = target.per_output(values) if target.classes else [None]
        return evaluate_predictions(
            self.y,
            target.predictions(values),
            blocks[0] if len(blocks) == 1 else blocks,
            self.sample_weight,
            exposure=self.exposure,
            model=self.estimator,
            positive=self.positive,
        )

    def interest(self, result: Evaluation | None) -> int | None:
        """The position of the first output's class of interest: the evaluation's, if any."""
        if not self.fitted.target.classes:
            refuse_positive(self.positive)
            return None
        classes = as_classes(self.fitted.target.classes[0])
        if result is None:
            return class_of_interest(classes, self.positive, training_tallies(self.estimator)[0])
        position = int(positions([(result.outputs or [result])[0].positive], classes)[0])
        return None if position < 0 else position

    def _ready(self) -> Evaluation:
        result, positive = self.evaluation, self.positive
        if not isinstance(result, Evaluation):
            raise TypeError(
                f"evaluation must be a result of cart_core.evaluate, not a {type(result).__name__}."
            )
        judged = [each.positive for each in result.outputs or [result]]
        if positive is not None and positions([positive], tuple(judged))[0] < 0:
            raise ValueError(
                f"positive={positive!r}, but the evaluation is not of that class. "
                "Give positive= to evaluate too."
            )
        return result
