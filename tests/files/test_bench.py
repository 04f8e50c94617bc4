import re

import pytest

from networks import NetworkError, read, reduce
from networks.model.building import build_model


def test_a_netlist_as_published(load):
    text = """# a comment
        output ( 10 )
        OUTPUT(1)
        OUTPUT(a[0].q)
        10 = Nand(a[0].q,a[0].q)  # before its definition, and twice
        a[0].q = BUFF( 1 )
        b=buf(10)
        one = vdd
        Input(1)
    """
    graph = load(".bench", text, crossover=0.05)
    assert graph.graph == {"outputs": ["10", "1", "a[0].q"]}
    assert dict(graph.nodes(data=True)) == {
        "10": {"rule": "nand", "crossover": 0.05},
        "a[0].q": {"crossover": 0.05},
        "b": {"crossover": 0.05},
        "one": {"prior": 1},
        "1": {},
    }
    assert sorted(graph.edges()) == [("1", "a[0].q"), ("10", "b"), *[("a[0].q", "10")] * 2]


def test_the_first_argument_of_a_table_is_the_lowest_bit(load):
    graph = load(".bench", "INPUT(b)\nINPUT(a)\nOUTPUT(y)\ny = LUT 0x2 (a, b)", crossover=0.1)
    assert graph.nodes["y"]["rule"] == "0100"  # a and not b
    assert dict(graph.pred["y"]) == {"a": {"position": 0}, "b": {"position": 1}}


def test_c17_has_its_known_error(shared):
    graph = read(shared / "data/circuits/c17.bench", crossover=0.05)
    assert reduce(graph, output="G22gat").crossover == pytest.approx(0.124334375, rel=1e-12, abs=0)


@pytest.mark.parametrize(
    ("name", "sizes"),
    [("c432", (36, 7, 160)), ("c1908", (33, 25, 880)), ("c7552", (207, 108, 3512))],
)
def test_published_circuits_have_their_published_sizes(shared, name, sizes):
    model = build_model(read(shared / f"data/circuits/{name}.bench", crossover=0.05))
    gates = sum(neuron.noise == 0.05 for neuron in model.neurons)
    assert (len(model.sources), len(model.outputs), gates) == sizes


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("q = DFF(a)", "'q' is a flip-flop"),
        ("y = NANDD(a, a)", "did you mean 'NAND'?"),
        ("y = NOT(a, a)", "NOT cannot have 2 inputs"),
        ("y = AND()", "AND cannot have 0 inputs"),
        ("y = AND(a a)", "commas between"),
        ("y = AND(a, A)", "node 'y' reads 'A', which is not declared; did you mean 'a'?"),
        ("a = NOT(a)", "node 'a' is declared twice"),
        ("OUTPUT(z)", "OUTPUT names 'z', which is not declared"),
        ("y = LUT 0x1f (a, a)", "more than the 4 bits"),
        ("y = LUT 10 (a, a)", "such as 0x8"),
        (f"y = LUT 0x1 ({','.join('a' * 64)})", "may have 20 inputs"),
        ("y = AND(a, a", "expected INPUT(a)"),
    ],
)
def test_a_bad_line_is_named(load, line, message):
    with pytest.raises(NetworkError, match=r"net\.bench, line 3: .*" + re.escape(message)):
        load(".bench", f"INPUT(a)\n\n{line}\n")
