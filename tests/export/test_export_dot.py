"""The DOT export, drawn by Graphviz."""

import subprocess
from xml.etree import ElementTree

import pytest
from export_cases import GROWN, HOSTILE, NAMES, case, need_program

from cart_core import CARTClassifier
from cart_core._support.text import quote
from cart_core.export import to_dot

pytestmark = pytest.mark.engine


def graphviz(program, source, *options):
    done = subprocess.run(
        [need_program(program), *options], input=source.encode(), capture_output=True, check=True
    )
    assert not done.stderr
    return done.stdout


def drawn(estimator, **options):
    """The text that each node and edge shows, and the edges that are bold."""
    svg = ElementTree.fromstring(graphviz("dot", to_dot(estimator, **options), "-Tsvg"))
    texts, bold = {}, set()
    for group in svg.iterfind(".//{*}g"):
        if group.get("class") in ("node", "edge"):
            title = group.find("{*}title").text
            lines = (line.text.replace("\xa0", " ") for line in group.iterfind("{*}text"))
            texts[title] = "".join(lines)
            if group.find("{*}path").get("stroke-width") == "2":
                bold.add(title)
    return texts, bold


@pytest.mark.parametrize("name", [name for name in NAMES if name != "deep"])
def test_graphviz_draws_every_node_branch_and_surrogate(name):
    estimator = case(name).estimator
    texts, bold = drawn(estimator, surrogates=True)
    assert len(texts) == 2 * len(estimator.nodes_) - 1
    for node in estimator.nodes_:
        assert texts[str(node.id)].startswith(f"#{node.id}")
        if node.is_leaf:
            continue
        left, right = (f"{node.id}->{child}" for child in (node.left, node.right))
        heavier = {left if node.heavier == "left" else right}
        assert {left, right} & bold == (set() if node.split.kind == "missing" else heavier)
        assert quote(node.split.feature) in texts[right] != texts[left]
        texts_of_left = (node.split.text, f"({node.split.text} or missing)")
        assert node.split.kind == "subset" or texts[left] in texts_of_left
        if node.split.kind != "missing":
            assert all(split.text in texts[str(node.id)] for split in node.surrogates)


def test_graphviz_reads_a_very_deep_tree():
    """Laying out 5,000 ranks would take long, so this only counts."""
    counts = graphviz("gc", to_dot(case("deep").estimator), "-ne").split()[:2]
    assert counts == [b"9999", b"9998"]


def test_a_small_tree_reads_as_its_rules():
    estimator = CARTClassifier(**GROWN).fit({"g": list("ppq") * 9}, ["a", "a", "b"] * 9)
    texts, bold = drawn(estimator)
    assert (texts["0->1"], texts["0->2"], bold) == ("g = q", "g != q", {"0->2"})
    assert texts["1"] == "#1y = b9 rows; a: 0%, b: 100%"


@pytest.mark.parametrize("name", [*HOSTILE, "\\N \\G \\l", "&#65;", "<b>x</b>", "\x00\ud800"])
def test_a_name_stays_text(name):
    texts, _ = drawn(CARTClassifier(**GROWN).fit({name: [1, 2]}, [0, 1]))
    assert texts["0->1"] == f"{quote(name)} < 2"


def test_a_forest_is_drawn_one_tree_at_a_time():
    forest = case("forest_values").estimator
    with pytest.raises(TypeError, match=r"forest of 3.*estimators_\[0\]"):
        to_dot(forest)
    texts, _ = drawn(forest.estimators_[0])
    assert sum(key.isdigit() for key in texts) == len(forest.model_.trees[0].nodes)
