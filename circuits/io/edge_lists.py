"""Tables with one edge a row: their header, the two columns that hold the ends, and the nodes' labels."""

import re
from pathlib import Path

import numpy as np
import pandas as pd

from circuits.exceptions import InputError
from circuits.io.cells import are_words, folded, has_word, number, numeric_columns, rows_phrase, tidy
from circuits.io.files import read_text
from circuits.io.layout import WORKBOOKS, Note, Row, read_layout
from circuits.io.tables import Sheet, doubt_of_header, first_and_rest, with_header, with_names

_OPENING = 50_000  # The characters that tell a file's format.
_ENDS = (("source", "target"), ("from", "to"), ("first", "second"), ("src", "dst"), ("node1", "node2"))
_NOT_AN_END = re.compile(r"(?i)weight|fixed|unnamed( 1|: 0)|(edge|link)?[\W_]?(id|index|no\.?|number|#)?")
_WHOLE_AS_FLOAT = re.compile(r"-?\d+([.,](00?|0{4,})|[.,\d]*[eE]\+\d\d)")  # But 7.000 may be seven thousand.
_OTHER_FORMAT = re.compile(r"^(%%MatrixMarket|<\?xml|\*[Vv]ertices|p \w+ \d+ \d+$|(strict )?(di)?graph\b.*[{[])", re.M)
# NetworkX's parser of edge lists loses the rows' order, and fails on the tuples and NumPy floats of its own writer.
_NODE, _GAP = r"(\((?:[^()]|\([^()]*\))*\)|[^\s,;]+)", r"[ ,;\t]"
_NETWORKX_START = re.compile(rf"(#.*\n|\n)*(\(.*\){_GAP}\(|[^#\n].*{_GAP}\{{.*\}} *(\n|$))")
_NETWORKX_ROW = rf"^{_NODE}{_GAP}{_NODE}(?:{_GAP}(\{{.*\}}|\S+))? *$"
_FIXED_ATTRIBUTE = r"(?i)'fixed': (?:np\.(?:\w+\()?)?'?([^,_')}]*)"


def read_edge_list(path: Path, header: bool | None, note: Note) -> Sheet:
    text = "" if path.suffix.lower() in WORKBOOKS else read_text(path)
    if _OTHER_FORMAT.search(text, endpos=_OPENING):
        raise InputError(f"{path} is not an edge list. Save it as GraphML, GML or Matrix Market, with that suffix.")
    if _NETWORKX_START.match(text, endpos=_OPENING):
        return _networkx_rows(path, text)
    cells, comment, _ = read_layout(path, header, note, of_edges=True)
    sheet = Sheet(path, cells)
    first, rest = first_and_rest(sheet)
    if len(comment) == len(first) and _named_ends(comment) and not _named_ends(first):
        return with_names(sheet, comment)
    if header is None:
        nodes = set(map(node_label, pd.unique(rest[:, :2].ravel())))
        header = _is_surely_header(first, rest, nodes)
        # A count of the nodes and edges, or pandas' names 0 and 1, could be an edge as well.
        if not header and (str(len(rest)) in first[:2] or first == ["0", "1", "2", "3"][: len(first)]):
            header = set(first[:2]) == {str(len(nodes)), str(len(rest))}
            note(doubt_of_header(sheet, header, "--edges-header"))
    return with_header(sheet) if header else sheet


def _networkx_rows(path: Path, text: str) -> Sheet:
    lines = pd.Series({row: line for row, line in enumerate(text.split("\n"), 1) if line.strip() and line[0] != "#"})
    parts = lines.str.extract(_NETWORKX_ROW).fillna("")
    sources, targets, attributes = parts[0], parts[1], parts[2]
    if (sources == "").any():
        advice = "For names with spaces, save it as GraphML"
        raise InputError(f"{path}, {rows_phrase(lines.index[sources == ''])}: not two nodes. {advice}.")
    columns = dict.fromkeys(re.findall(r"'(\w+)': ", "".join(pd.unique(attributes))), "")
    for name in [name for name in columns if name.casefold() == "fixed"]:
        columns[name] = attributes.str.extract(_FIXED_ATTRIBUTE)[0].fillna("")
    return Sheet(path, pd.DataFrame(columns | {"source": sources, "target": targets}))


def _named_ends(names: Row) -> tuple[str, ...]:
    known = {tidy(name).casefold() for name in names}
    return next((pair for pair in _ENDS if known.issuperset(pair)), ())


def _is_surely_header(first: list[str], rest: np.ndarray, nodes: set[str]) -> bool:
    is_over_index = not first[0] and len(first) > 2
    # As an edge, a row of words that never come again would be cut off from the rest.
    is_apart = bool(nodes) and not any(node_label(cell) in nodes or number(cell) >= 0 for cell in first[:2])
    return bool(_named_ends(first)) or is_over_index or is_apart or has_word(first[2:], numeric_columns(rest[:, 2:]))


def end_columns(table: Sheet, note: Note) -> list[str]:
    ends = list(map(table.column, _named_ends(table.columns))) or _unnamed_ends(table)
    if unused := [repr(name) for name in table.columns if name not in ends and name.casefold() != "fixed"]:
        note(f"{table.path.name}: edges join {ends[0]!r} and {ends[1]!r}. Not used: {', '.join(unused[:12])}.")
    return ends


def _unnamed_ends(table: Sheet) -> list[str]:
    if len(table.columns) < 2:
        raise InputError(f"{table.path} has one column, but an edge list needs two, one for each end of an edge.")
    if _is_matrix(table.cells.to_numpy()):
        raise InputError(f"{table.path} looks like an adjacency matrix. Save it as an edge list, or as a .mtx file.")
    if len(table) <= 2 and len(table.columns) > 4 and table.columns[0] == "1":
        raise InputError(f"{table.path} seems to have an edge in each column. Transpose it.")
    likely = [name for name in table.columns if not _NOT_AN_END.fullmatch(name)]
    if len(likely) < 3:
        return likely if len(likely) == 2 else table.columns[:2]
    first, second, third = (set(table.written(name)) for name in likely[:3])
    if len(first - second - third) == len(table) and second & third:  # R1, R2, … name the edges.
        return likely[1:3]
    may_number_edges = len(first) == len(table) > len(second) and len(second & third) > len(second) / 2 > 1
    # Such as a -> b, a column of kinds before the ends, or names that were split at their spaces.
    has_words = not (table.is_numeric(likely[0]) and table.is_numeric(likely[1]))
    later_words = has_words and any(np.isnan(number(cell)) for cell in (first | second) & third - {""})
    has_filler = has_words and ((len(first) == 1 and second & third) or (len(second) == 1 and first & third))
    if may_number_edges or later_words or has_filler:
        advice = "Head those from and to, and separate columns with commas"
        raise InputError(f"{table.path}: its first two columns may not be the edges' ends. {advice}.")
    return likely[:2]


def _is_matrix(cells: np.ndarray) -> bool:
    """Square but for its names, and either wider than edge lists are or with an empty diagonal."""
    size = min(cells.shape)
    if size < 3 or max(cells.shape) > size + 1:
        return False
    return size > 5 or all(number(cell) == 0 for cell in cells[-size:, -size:].diagonal())


def number_nodes(table: Sheet, ends: list[str], note: Note) -> tuple[list[str], np.ndarray]:
    """The labels in order of first appearance, and the edges, shape (edges, 2)."""
    codes, spellings = pd.factorize(np.column_stack([table.text(name) for name in ends]).ravel())
    nodes, labels = pd.factorize(np.array([node_label(each) for each in spellings], object))
    spelling = {folded(label): label for label in labels}
    if twins := [label for label in labels if spelling[folded(label)] != label]:
        problem = f"{len(twins)} of the nodes, such as {twins[0]!r}, differ from others only in letter case"
        if are_words(twins):
            raise InputError(f"{table.path}: {problem}.")
        note(f"{table.path.name}: {problem}, and are kept apart.")
    return labels.tolist(), nodes[codes].reshape(-1, 2)


def node_label(cell: str) -> str:
    """A spreadsheet may write node 7 as 7.0, and NumPy as 7.000e+00."""
    label = tidy(cell)
    return str(int(number(label))) if _WHOLE_AS_FLOAT.fullmatch(label) and number(label) % 1 == 0 else label
