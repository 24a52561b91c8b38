import gzip
import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import circuits
from circuits import InputError
from circuits.io import files

pytestmark = pytest.mark.filterwarnings("ignore::circuits.InputWarning")
CASES = Path(__file__).parent / "cases" / "tables"
CLEAN = "Länge,mass,Species\n5.1,1200,Épervier\n-4.25,950,buse\n6,1430,Épervier\n0.5,80,buse\n"
SEMICOLONS = CLEAN.replace(",", ";")


@pytest.fixture
def saved(tmp_path):
    def save(text):
        (tmp_path / "table.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
        return tmp_path / "table.csv"

    return save


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        SEMICOLONS.replace(".", ","),
        CLEAN.replace(",", "\t").replace(".", ","),
        CLEAN.replace("5.1", '"5,1"').replace("-4.25", '"−4,25"').replace("0.5", '"0,5"'),
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\n\n,,\n"),
        "Birds, spring count\n\n" + CLEAN,
        "Birds, spring count;;\nDate;2024;\n;;\n" + SEMICOLONS.replace(".", ","),
        "sep=;\n" + SEMICOLONS,
        CLEAN.replace("Species", " SPECIES ").replace(",", ", "),
        CLEAN.replace("\n", ",\n"),
        CLEAN.replace("É", "E\u0301", 1),
        CLEAN.replace("80,buse", "80,Buse"),
        CLEAN.encode("cp1252"),
        CLEAN.replace(",", "\t").encode("utf-16"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", "|"),
        CLEAN.replace(",", " ").replace(".", ","),
        CLEAN.replace(",", "   ").replace("\n", "  \n  "),
        "% made by a script\n# on a Tuesday, in the lab\n" + CLEAN.replace("6,", "#7,1,buse\n6,"),
        "Size,,\n" + CLEAN + "\nSource: the spring count,,\n",
        CLEAN + "Total,3660,\n",
        CLEAN.replace("\n", "\nTotal (n=4),3660,all\n", 1),
        CLEAN.replace("\n6,", "\nSubtotal,2150,all\n6,") + "Subtotal,1510,all\n",
        "A long, long, long title, indeed\n" + CLEAN,
        "Run,7,2024\n" + CLEAN,
        CLEAN + "1,2,\n3,4,NA\n5,6,#NAME?\n",
        "# " + CLEAN.replace(",", " "),
        "".join(f"{number},{line}\n" for number, line in zip(["", 0, 1, 2, 3], CLEAN.split(), strict=True)),
    ],
)
def test_files_as_people_save_them(saved, text):
    data = circuits.read_dataset(saved(text), "species")
    assert data.features.tolist() == [[5.1, 1200], [-4.25, 950], [6, 1430], [0.5, 80]]
    assert (data.labels.tolist(), data.classes) == ([1, 0, 1, 0], ("buse", "Épervier"))
    assert data.feature_names == ("Länge", "mass")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        ("a,b,Species\n", "no rows"),
        (CLEAN.encode("utf-16-le"), "zero bytes"),
        ("Title\n\n" + CLEAN.replace("950", "inf"), "row 5: 'inf' in column 'mass'"),
        (CLEAN + "1,ill,buse\n" * 2, r"2 rows \(6, 7\): 'ill'"),
        (CLEAN.replace("950,", ""), "row 3: too few cells"),
        (CLEAN.replace("950,", '950,"'), "row 3: a lone quote"),
        ((CASES / "ditto.csv").read_text(), "row 2: a lone quote"),
        ((CASES / "thousands_semi.csv").read_text().replace("y", "species"), "2 rows.*'1,200'.*thousands"),
        ("p\tSpecies\n950\ta\n1.200\tb\n12.500\ta\n", r"'1\.200'.*thousands"),
        ("1.5,2\n3,4,5\n6,7,8\n", "row 1: too few cells"),
        (CLEAN.replace("950", "9_50"), "'9_50'"),
        (CLEAN.replace("1200", '"1,200"'), "'1,200'.*thousands"),
        (SEMICOLONS.replace(".", ",").replace("1200", "1.200"), r"'1\.200'.*thousands"),
        ("x,Species\n5%,a\n7%,b\n", "'5%'"),
        (CLEAN.replace("5.1", "5,1"), "row 2.*no column name"),
        (CLEAN + "1,2,buse\n" * 300 + "1,2,3,buse\n", "row 306"),
        (CLEAN.replace("mass", "Länge"), "two columns are named 'Länge'"),
        (CLEAN.replace("Species", "Kind"), "no column named 'species'.*'Kind'"),
        (CLEAN.replace("buse", "Épervier"), "at least two values"),
        ("x,Species\n1,a\n1,b\n", "varies"),
        ("x,Species\n" + "".join(f"bird{n},{'ab'[n % 2]}\n" for n in range(30)), "30 different texts"),
        ("x,Species\n" + "".join(f"{n},bird{n}\n" for n in range(300)), "300 classes"),
        (",".join(map(str, range(5001))) + "\n" + "1," * 5000 + "1\n", "5,001 columns"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 30 else "",
)
def test_refusals_name_the_cause(saved, text, message):
    with pytest.raises(InputError, match=message):
        circuits.read_dataset(saved(text), "species")


def test_size_limit(saved, monkeypatch):
    monkeypatch.setattr(files, "MAX_BYTES", 10)
    with pytest.raises(InputError, match="limit"):
        circuits.read_table(saved(CLEAN))


@pytest.mark.parametrize("text", ["gate\n2,33\n3\n1,5\n", "Trained gates\n\nGate\n2.33\n3\n1.5\n"])
def test_one_column(saved, text):
    assert circuits.read_table(saved(text)).numbers("gate").tolist() == [2.33, 3, 1.5]


def test_a_frame_comes_back_exactly(saved):
    frame = pd.DataFrame({"task": ["a", "b, c"], "error": [np.pi / 7, np.nan], "solved": [True, False]})
    read = circuits.read_table(saved(frame.to_csv(index=False))).to_frame()
    pd.testing.assert_frame_equal(read, frame, check_exact=True, check_dtype=False)


def test_row_names_and_constants_go_and_text_is_recoded(saved):
    data = circuits.read_dataset(saved("Id,k,sex,y\n1,7,f,0.5\n2,7,m,1.5\n3,7,f,4\n"), "y")
    assert (data.feature_names, data.features.tolist()) == (("sex = f", "sex = m"), [[1, 0], [0, 1], [1, 0]])
    assert (data.classes, data.labels.tolist(), len(data.notes)) == ((), [0.5, 1.5, 4], 3)


def test_whole_numbers_are_classes_unless_told_otherwise(saved):
    path = saved("x,y\n" + "".join(f"{x},{y}\n" for x, y in enumerate(["3", "07", "9", "3.0", "07", "9"])))
    assert circuits.read_dataset(path, "y").classes == ("3", "07", "9")
    assert circuits.read_dataset(path, "y", kind="regression").labels.tolist() == [3, 7, 9, 3, 7, 9]


@pytest.mark.parametrize("name", ["Sample ID", "No.", "PassengerId", "row_number", "sample", "weight"])
def test_a_serial_number_is_no_feature(saved, name):
    path = saved(f"{name},mass index,acid,y\n1,20,1,u\n2,27,5,u\n3,22,3,v\n4,31,9,v\n")
    assert circuits.read_dataset(path, "y").feature_names == ("mass index", "acid")
    assert circuits.read_dataset(path, "y", features=[name]).feature_names == (name,)


def test_a_word_does_not_turn_a_short_column_of_quantities_into_classes(saved):
    with pytest.raises(InputError, match="row 14: 'error' in column 'y'"):
        circuits.read_dataset(saved("x,y\n" + "".join(f"{n},{n}.5\n" for n in range(12)) + "12,error\n"), "y")


@pytest.mark.parametrize(
    ("name", "label", "rows", "features", "classes"),
    [
        ("id_number.csv", "kind", 36, ("a", "b"), ("x", "y")),
        ("rownames.csv", "kind", 40, ("a", "b"), ("x", "y")),
        ("no_header.csv", "last", 24, ("1", "2"), ("no", "yes")),
        ("no_header_repeats.csv", 4, 12, ("3",), ("u", "v")),
        ("total_row.csv", "y", 15, ("x",), ()),
        ("gases.csv", "2", 12, ("x",), ("CO", "Co", "Ni")),
        ("genotype.csv", "y", 12, ("g = AA", "g = Aa", "g = aa"), ()),
        ("sodium.csv", "y", 12, ("x",), ("K", "Li", "Na")),
        ("missing.csv", "y", 18, ("a", "b"), ("p", "q")),
        ("r_write_table.txt", "y", 11, ("a", "b"), ("u", "v")),
        ("spaces_and_tab.txt", "y", 12, ("a", "b"), ()),
    ],
)
def test_cases(name, label, rows, features, classes):
    data = circuits.read_dataset(CASES / name, label)
    assert (len(data.labels), data.feature_names, data.classes) == (rows, features, classes)


@pytest.mark.parametrize("name", ["accents_windows.csv", "accents_unicode.txt", "accents.xlsx", "accents.csv.gz"])
def test_encodings_and_containers(name):
    assert circuits.read_table(CASES / name).to_frame().equals(circuits.read_table(CASES / "accents.csv").to_frame())


@pytest.mark.parametrize("name", ["accents.xlsx", "accents.csv.gz"])
def test_a_cut_container_is_refused(name, tmp_path):
    (tmp_path / name).write_bytes((CASES / name).read_bytes()[:100])
    with pytest.raises(InputError, match=r"damaged|ended before"):
        circuits.read_table(tmp_path / name)


def test_the_limit_holds_for_what_a_file_unpacks_to(tmp_path, monkeypatch):
    monkeypatch.setattr(files, "MAX_BYTES", 1000)
    (tmp_path / "a.csv.gz").write_bytes(gzip.compress(CLEAN.encode() * 100))
    with pytest.raises(InputError, match="limit"):
        circuits.read_table(tmp_path / "a.csv.gz")


def test_missing_cells_are_counted(saved):
    data = circuits.read_dataset(saved("a,b,y\n1.5,f,u\n#NUM!,m,v\n2,?,u\n,f,v\n7,m,\n3,m,u\n"), "y")
    np.testing.assert_equal(data.features.T[:2], [[1.5, np.nan, 2, np.nan, 3], [1, 0, np.nan, 1, 0]])
    assert (data.missing, data.rows.tolist()) == ({"y": 1, "a": 2, "b": 1}, [2, 3, 4, 5, 7])
    assert data.origins == (("a", ""), ("b", "f"), ("b", "m"))


def test_a_doubtful_first_row_is_told_of_and_can_be_decided(saved):
    path = saved("2018,2019,2020\n5,7,1\n9,2,4\n1,6,8\n")
    with pytest.warns(circuits.InputWarning, match="row 1.*read as data.*header=True"):
        assert len(circuits.read_table(path)) == 4
    assert circuits.read_table(path, header=True).columns == ["2018", "2019", "2020"]
    assert circuits.read_dataset(path, "2020").feature_names == ("2018", "2019")
    assert len(circuits.read_table(saved(CLEAN), header=False)) == 5


@pytest.mark.parametrize(
    ("text", "rows"),
    [
        ("?,2.5,a\n1.5,3.5,b\n0.5,1,a\n2,2,b\n", 4),
        ("1.5,,a\n1.5,3.5,b\n0.5,1,a\n2,2,b\n", 4),
        ("high,small,bad\nhigh,big,good\nlow,small,bad\nlow,big,bad\n", 4),
        ("price,size,verdict\nhigh,big,good\nlow,small,bad\nlow,big,bad\n", 3),
        ("400,410,oil\n.1,.2,olive\n.3,.4,palm\n.5,.6,olive\n.7,.8,palm\n", 4),
        ("My data\n1.5 2 a\n2.5 3 b\n3.5 1 a\n", 3),
        ("1.5\t2\t1\n2.5\t\t3\t1\n3.5\t1\t2\n", 3),
        (",Unnamed: 0,a\n0,0,1.5\n1,1,2.5\n", 2),
        ("Ada,,1.5\nBo,2,\nCy,3,2.5\nDi,4,0.5\nEd,1,1\n", 5),
        ("Date,2024,\nname,a,b\nBo,2,\nCy,3,2.5\nDi,4,0.5\n", 3),
        (",name,2020\n0,Ada,1\n1,Bo,7\n2,Cy,3\n", 3),
        ("# a b c\n1 2 3\n4 5 7\n", 2),
        ("colour,x\n#ff0000,1\n#00ff00,2\n#0000ff,3\n", 3),
        ("a,,y\n1,2,3\n4,5,7\n8,1,2\n", 3),
    ],
)
def test_no_row_of_data_is_lost_at_the_top(saved, text, rows):
    assert len(circuits.read_table(saved(text))) == rows


def test_many_long_names(saved):
    names = [f"a rather long name for the column that has number {n}" for n in range(4501)]
    assert circuits.read_table(saved(",".join(names) + ("\n" + ",".join(["1"] * 4501)) * 3)).columns == names


def test_letter_case_can_be_chosen(saved):
    assert circuits.read_dataset(CASES / "gases.csv", "y", letter_case="merge").classes == ("CO", "Ni")
    assert len(circuits.read_dataset(saved(CLEAN + "1,2,Buse\n"), "last", letter_case="keep").classes) == 3


def test_classes_that_are_numbers_sort_by_value(saved):
    data = circuits.read_dataset(saved("x,y\n" + "0.5,10\n1.5,-1\n2.5,2\n" * 2), "y")
    assert (data.classes, data.labels.tolist()[:3]) == (("-1", "2", "10"), [2, 0, 1])


def test_serial_numbers_and_totals_are_known_by_their_values(saved):
    random = np.random.default_rng(0)
    frame = pd.DataFrame({"sparse": np.cumsum(random.integers(5, 99, 60)), "shuffled": random.permutation(60) + 500})
    frame = frame.assign(
        index=random.random(60), row=np.arange(60) % 8, age=random.integers(20, 80, 60), y=frame.index**2
    )
    data = circuits.read_dataset(saved(pd.concat([frame, frame.sum().to_frame().T]).to_csv(index=False)), "y")
    assert (data.feature_names, len(data.labels)) == (("index", "row", "age"), 60)


WORDS = st.text("abÉ µ,;'\"-", min_size=1, max_size=6).map("w{}z".format)
CELLS = [st.integers(-(10**6), 10**6), st.floats(allow_infinity=False), st.booleans(), WORDS]


@st.composite
def frames(draw):
    rows, names = draw(st.integers(2, 8)), draw(st.lists(WORDS, min_size=2, max_size=5, unique_by=str.casefold))
    kinds = [CELLS[0], *(draw(st.sampled_from(CELLS)) for _ in names[1:])]
    columns = [draw(st.lists(kind, min_size=rows, max_size=rows)) for kind in kinds]
    return pd.DataFrame(dict(zip(names, columns, strict=True)))


@settings(derandomize=True, deadline=None, max_examples=150, database=None)
@given(frame=frames(), index=st.booleans(), form=st.sampled_from([".csv", ".csv", ".tsv", ".csv.gz"]))
def test_what_pandas_writes_reads_back(tmp_path_factory, frame, index, form):
    path = tmp_path_factory.getbasetemp() / f"frame{form}"
    frame.to_csv(path, index=index, sep="\t" if form == ".tsv" else ",")
    read = circuits.read_table(path).to_frame().iloc[:, int(index) :]
    pd.testing.assert_frame_equal(read, frame, check_exact=True, check_dtype=False, check_column_type=False)


@pytest.mark.parametrize(
    "options", [{}, {"header": "a b c"}, {"delimiter": ","}, {"delimiter": "\t", "fmt": "%25.17e"}]
)
def test_what_numpy_writes_reads_back(saved, options):
    matrix, buffer = np.random.default_rng(0).normal(size=(7, 3)), io.BytesIO()
    np.savetxt(buffer, matrix, **options)
    assert circuits.read_table(saved(buffer.getvalue())).to_frame().to_numpy().tolist() == matrix.tolist()


def test_one_column_of_text_keeps_its_spaces(saved):
    names = [f"Ada Lovelace {'I' * count}" for count in range(1, 60)]
    assert circuits.read_table(saved("\n".join(["name", *names]))).text("name").tolist() == names


@pytest.mark.parametrize("text", ["# a b\n1 2\n3 4\n", "#,a,b\n1,1,2\n2,3,4\n"])
def test_a_header_that_is_a_comment_costs_no_row(saved, text):
    assert circuits.read_table(saved(text), header=True).numbers("a").tolist() == [1, 3]


@pytest.mark.parametrize(
    ("text", "note"),
    [("<0.1,1,u\n1,2,v\n3,4,u\n", "read as the header"), ("#1,1.5\nb,2\nc,3\nb,4\n", "skipped as a comment")],
)
def test_a_first_row_that_may_be_data_is_not_lost_in_silence(saved, text, note):
    with pytest.warns(circuits.InputWarning, match=note):
        circuits.read_table(saved(text))


def test_dates_and_falling_or_gapped_serial_numbers_are_left_out(saved):
    rows = [f"{n * 7 % 5}.5,{n + 1:02}.01.2020,{500 - 5 * n},{3 * n + n % 2},{'uv'[n > 12]}" for n in range(25)]
    assert circuits.read_dataset(saved("\n".join(["a,day,down,gapped,y", *rows])), "y").feature_names == ("a",)


def test_a_no_break_space_makes_no_new_class(saved):
    path = saved("x,y\n0.5,New York\n1.5,Bonn\n2.5,New\u00a0York\n1,New York\n")
    assert circuits.read_dataset(path, "y").classes == ("Bonn", "New York")


@pytest.mark.parametrize("index", [False, True])
def test_gaps_in_a_single_column_keep_their_rows(saved, index):
    frame = pd.DataFrame({"y": [np.nan, 7.5, np.nan, np.nan]})
    read = circuits.read_table(saved(frame.to_csv(index=index))).numbers("y", allow_empty=True)
    np.testing.assert_equal(read, frame.y.to_numpy())


def test_one_huge_line_is_refused(saved):
    path = saved("[" + '{"a": 1}, ' * 200_000 + "]")
    with pytest.raises(InputError, match="columns"):
        circuits.read_table(path)
    with pytest.raises(InputError, match="columns"):
        circuits.read_network(path, sources=1, outputs=1)


@pytest.mark.parametrize("footer", [["mean"], ["sum", "mean"], ["count", "mean", "std", "min", "median", "max"]])
def test_summary_rows_under_any_name_are_known_by_their_values(saved, footer):
    frame = pd.DataFrame(np.random.default_rng(0).normal(50, 9, (40, 3)).round(1), columns=["a", "b", "y"])
    names = [*np.resize(["Nord", "Süd"], 40), *(f"Wert {number}" for number in range(len(footer)))]
    text = pd.concat([frame, frame.agg(footer).round(2)]).assign(Ort=names).to_csv(index=False)
    assert circuits.read_dataset(saved(text), "y").labels.tolist() == frame.y.tolist()


def test_the_centre_of_a_designed_experiment_is_data(saved):
    corners = "".join(f"{a},{b},{a + b / 7:.2f}\n" for a in (10, 30) for b in (1, 1, 3, 3))
    assert len(circuits.read_dataset(saved(f"a,b,y\n{corners}20.00,2.00,21.50\n"), "y").labels) == 9


def test_a_full_stop_makes_no_second_class(saved):
    data = circuits.read_dataset(saved("x,y\n3, <=50K\n1, >50K\n7, <=50K.\n5, >50K.\n"), "y")
    assert (data.classes, data.labels.tolist()) == (("<=50K", ">50K"), [0, 1, 0, 1])
