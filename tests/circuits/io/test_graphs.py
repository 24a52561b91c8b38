import json
from pathlib import Path

import networkx as nx
import numpy as np
import pytest
import scipy.io
from hypothesis import given, settings
from hypothesis import strategies as st

import circuits
from circuits import Difference, InputError

pytestmark = pytest.mark.filterwarnings("ignore::circuits.InputWarning")
CASES = Path(__file__).parent / "cases" / "graphs"
EDGES = "in,é\né,out\nout,gnd\nin,out\n"
TERMINALS = {"sources": ["in"], "outputs": ["out"], "constants": {"gnd": 0.0}}


def read(tmp_path, text, **terminals):
    (tmp_path / "edges.csv").write_bytes(text.encode())
    return circuits.read_network(tmp_path / "edges.csv", **terminals or TERMINALS)


@pytest.mark.parametrize(
    "text",
    [
        EDGES,
        "Source,Target\n" + EDGES,
        "node a,node b\n" + EDGES,
        "\ufeffMy circuit;\r\n;\r\nfrom;to\r\n" + EDGES.replace(",", ";").replace("\n", "\r\n\r\n"),
        "# written by a script\n" + EDGES.replace(",", " ").replace("\n", " {}\n"),
        EDGES.replace(",", "\t"),
        "# weighted edge list\n" + EDGES.replace(",", " ").replace("\n", " 1.5\n"),
        "# id from to\n" + "".join(f"{n} {line.replace(',', ' ')}\n" for n, line in enumerate(EDGES.split())),
        EDGES.replace(",", " ").replace("\n", " 1\n").replace(" 1", "", 1),
        "".join(f"R{n} {line.replace(',', ' ')} 1k\n" for n, line in enumerate(EDGES.split())),
        "weight,source,target\n" + "".join(f"1.5,{line}\n" for line in EDGES.split()),
        ",a,b\n" + "".join(f"{number},{line}\n" for number, line in enumerate(EDGES.split())),
    ],
)
def test_edge_lists_as_people_save_them(tmp_path, text):
    network = read(tmp_path, text)
    assert (network.labels, network.edges.tolist()) == (("in", "é", "out", "gnd"), [[0, 1], [1, 2], [2, 3], [0, 2]])
    assert (network.sources, network.outputs, network.constants) == ((0,), (2,), {3: 0.0})


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (EDGES + "out,é\n", "duplicate.*row 5"),
        (EDGES + "é,é\n", "joined to itself in row 5"),
        (EDGES + "x,y\n", "'x' is cut off"),
        (EDGES + "é,\n", "row 5.*empty"),
        ("gnd,\n" + EDGES, "row 1.*empty"),
        (EDGES + "OUT,x\n", "letter case"),
        (EDGES.replace("gnd", "earth"), "no node 'gnd'"),
        ("source,target\n", "no rows"),
        ("1,0,1\n2,1,2\n3,2,3\n4,3,0\n5,0,2\n", "may not be the edges' ends"),
        (EDGES.replace(",", " -> "), "may not be the edges' ends"),
        ("New York Boston\nBoston Albany\nAlbany New York\n", "may not be the edges' ends"),
        ("n 0 n 1\nn 1 n 2\nn 2 n 0\n", "may not be the edges' ends"),
        ("0 1 2 3 0\n1 2 3 0 2\n", "Transpose"),
        ("0,1,1\n1,0,1\n1,1,0\n", "adjacency matrix"),
        ("graph G {\n0 -- 1;\n}\n", "not an edge list"),
        ("c a comment\np edge 2 1\ne 1 2\n", "not an edge list"),
        ("in\nout\n", "one column"),
        ("0 1 0 1 0 1\n1 0 1 0 1 0\n" * 3, "adjacency matrix"),
        ("New York Boston {}\n", "row 1: not two nodes"),
    ],
)
def test_bad_edge_lists(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, text)


def test_numbered_nodes_and_fixed_edges(tmp_path):
    network = read(tmp_path, "from,to,Fixed\n5,1,\n1.0,2,TRUE\n2,0,0\n", sources=[5, 0], outputs=[Difference(1, 2)])
    assert (network.labels, network.fixed, network.outputs) == (("5", "1", "2", "0"), (1,), (Difference(1, 2),))


def drawn(path, **options):
    return circuits.read_network(path, sources=1, outputs=1, **options)


def pairs(network):
    return sorted(sorted(map(network.label, edge)) for edge in network.edges)


@pytest.mark.parametrize(
    ("name", "nodes", "edges", "options"),
    [
        ("tuple_nodes.edgelist", 9, 12, {}),
        ("commented_out.csv", 4, 4, {}),
        ("r_write_table.txt", 5, 5, {}),
        ("count_line.txt", 5, 7, {}),
        ("count_line.txt", 6, 8, {"header": False}),
        ("pandas_default_header.csv", 5, 7, {}),
        ("pandas_default_header.csv", 5, 6, {"header": True}),
        ("node_named_nan.csv", 4, 4, {}),
        ("loops_and_both_ways.txt", 5, 7, {"simplify": True}),
    ],
)
def test_cases(name, nodes, edges, options):
    network = drawn(CASES / name, **options)
    assert (network.node_count, network.edge_count) == (nodes, edges)


@pytest.mark.parametrize(
    "name",
    ["two_attributes.edgelist", "matrix.mtx", "graph.graphml", "graph.json", "named_resistors.csv", "savetxt.txt"],
)
def test_one_graph_in_many_formats(name):
    assert ["".join(pair) for pair in pairs(drawn(CASES / name))] == ["01", "02", "03", "12", "14", "23", "34"]


@pytest.mark.parametrize(
    ("name", "note"),
    [
        ("count_line.txt", "read as the header.*header=False"),
        ("pandas_default_header.csv", "read as data.*header=True"),
        ("two_attributes.edgelist", "Not used: 'weight', 'length'"),
    ],
)
def test_notes_are_warnings(name, note):
    with pytest.warns(circuits.InputWarning, match=note):
        drawn(CASES / name)


def test_loops_and_repeats_are_all_counted():
    with pytest.raises(InputError, match=r"itself in 2 rows.*duplicate.*7 rows.*simplify"):
        drawn(CASES / "loops_and_both_ways.txt")


@pytest.mark.parametrize("name", ["a.graphml", "a.gml", "a.json", "a.mtx"])
def test_a_damaged_file_names_its_format(tmp_path, name):
    (tmp_path / name).write_text("0 1\n1 2\n")
    with pytest.raises(InputError, match="format"):
        drawn(tmp_path / name)


def test_dropped_rows_do_not_shift_the_fixed_edges(tmp_path):
    (tmp_path / "a.csv").write_text("from,to,fixed\na,a,0\na,b,0\nb,a,0\nb,c,1\n")
    assert drawn(tmp_path / "a.csv", simplify=True).fixed == (1,)


WRITERS = {
    "a.edgelist": nx.write_edgelist,
    "a.edgelist.gz": nx.write_edgelist,
    "weighted.txt": nx.write_weighted_edgelist,
    "a.graphml": nx.write_graphml,
    "a.gml": nx.write_gml,
    "a.json": lambda graph, path: path.write_text(json.dumps(nx.node_link_data(graph, edges="links"))),
    "a.csv": lambda graph, path: nx.to_pandas_edgelist(graph).to_csv(path),
}


@pytest.mark.parametrize("name", WRITERS)
@settings(derandomize=True, deadline=None, max_examples=25, database=None)
@given(
    seed=st.integers(0, 999), size=st.integers(4, 12), naming=st.sampled_from([int, "né{}".format, lambda n: (n, 1)])
)
def test_what_networkx_writes_reads_back(tmp_path_factory, name, seed, size, naming):
    graph = nx.relabel_nodes(nx.connected_watts_strogatz_graph(size, 2 + seed % 3, 0.5, seed=seed), naming)
    marks = {edge: bool(n % 3 == 0 and seed % 2 and "weighted" not in name) for n, edge in enumerate(graph.edges)}
    if seed % 2:
        nx.set_edge_attributes(graph, 0.5 if "json" in name or "gml" in name else np.float64(0.5), "weight")
        nx.set_edge_attributes(graph, marks, "fixed")
    WRITERS[name](graph, path := tmp_path_factory.getbasetemp() / name)
    network = circuits.read_network(path, sources=[naming(0)], outputs=[naming(1)])
    read = [tuple(network.label(node).replace(" ", "") for node in edge) for edge in network.edges]
    assert read == [tuple(str(node).replace(" ", "") for node in edge) for edge in graph.edges]
    assert network.fixed == tuple(np.flatnonzero(list(marks.values())))


@pytest.mark.parametrize(
    ("name", "write"),
    [
        ("a.mtx", lambda graph, path: scipy.io.mmwrite(path, nx.to_scipy_sparse_array(graph))),
        ("a.mtx", lambda graph, path: scipy.io.mmwrite(path, nx.laplacian_matrix(graph).toarray())),
        ("a.xlsx", lambda graph, path: nx.to_pandas_edgelist(graph).to_excel(path)),
        ("a.adjlist", nx.write_adjlist),
        ("a.gexf", nx.write_gexf),
    ],
)
def test_other_writers(tmp_path, name, write):
    write(graph := nx.karate_club_graph(), tmp_path / name)
    assert pairs(drawn(tmp_path / name)) == sorted(sorted(map(str, edge)) for edge in graph.edges)


def test_an_adjacency_list_does_not_split_names(tmp_path):
    nx.write_adjlist(nx.davis_southern_women_graph(), tmp_path / "a.adjlist")
    with pytest.raises(InputError, match="no name a space"):
        drawn(tmp_path / "a.adjlist")


def test_links_given_both_ways_are_not_doubled(tmp_path):
    links = [{"source": first, "target": second} for first, second in [(0, 1), (1, 0), (1, 2)]]
    (tmp_path / "a.json").write_text(json.dumps({"nodes": [{"id": n} for n in range(3)], "links": links}))
    with pytest.raises(InputError, match="duplicate"):
        drawn(tmp_path / "a.json")
    assert drawn(tmp_path / "a.json", simplify=True).edge_count == 2


def test_fixed_in_any_letter_case(tmp_path):
    assert read(tmp_path, "0 1 {}\n1 2 {'Fixed': True}\n", sources=[0], outputs=[1]).fixed == (1,)


def test_short_names_in_two_cases_are_two_nodes_and_told_of(tmp_path):
    with pytest.warns(circuits.InputWarning, match="letter case, and are kept apart"):
        assert read(tmp_path, EDGES + "IN,out\n").node_count == 5
