"""What a forest adds to PMML: a segment for each tree, and the choice of a class from the means."""

from collections.abc import Callable, Sequence

from .._plan import TIE_FACTOR, TreePlan
from .xml import Xml


def write_segments(
    xml: Xml, trees: Sequence[TreePlan], write_tree: Callable[[TreePlan], None]
) -> None:
    with xml.element("Segmentation", multipleModelMethod="average"):
        for number, tree in enumerate(trees):
            with xml.element("Segment", id=number):
                xml.add("True")
                write_tree(tree)


def write_tie_limit(xml: Xml, shares: Sequence[str]) -> None:
    """The highest cost that ties with the lowest, from the fields of one output's probabilities."""
    with xml.element("Apply", function="*"):
        with xml.element("Apply", function="min"):
            for share in shares:
                _cost(xml, share)
        xml.add("Constant", repr(TIE_FACTOR), dataType="double")


def write_first_within(xml: Xml, shares: Sequence[str], limit: str) -> None:
    """The position of the first class within the limit. A chain of `if` would nest too deeply."""
    with xml.element("Apply", function="min"):
        for position, share in enumerate(shares):
            with xml.element("Apply", function="if"):
                with xml.element("Apply", function="lessOrEqual"):
                    _cost(xml, share)
                    xml.add("FieldRef", field=limit)
                xml.add("Constant", str(position), dataType="double")
                xml.add("Constant", str(len(shares) - 1), dataType="double")


def _cost(xml: Xml, share: str) -> None:
    with xml.element("Apply", function="-"):
        xml.add("Constant", "1", dataType="double")
        xml.add("FieldRef", field=share)
