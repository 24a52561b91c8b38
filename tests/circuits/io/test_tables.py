import numpy as np
import pandas as pd
import pytest

import circuits
from circuits import InputError
from circuits.io import tables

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
        "# " + CLEAN.replace(",", " "),
        "".join(f"{number},{line}\n" for number, line in zip(["", 0, 1, 2, 3], CLEAN.split(), strict=True)),
    ],
)
def test_files_as_people_save_them(saved, text):
    data = circuits.read_dataset(saved(text), "species")
    assert data.features.tolist() == [[5.1, 1200], [-4.25, 950], [6, 1430], [0.5, 80]]
    assert (data.labels.tolist(), data.classes) == ([0, 1, 0, 1], ("Épervier", "buse"))
    assert data.feature_names == ("Länge", "mass")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        ("a,b,Species\n", "no rows"),
        (CLEAN.encode("cp1252"), "UTF-8"),
        (CLEAN.encode("utf-16-le"), "UTF-8"),
        ("Title\n\n" + CLEAN.replace("950", ""), "row 5: column 'mass' is empty"),
        (CLEAN.replace("950", "nan"), "row 3.*'nan'"),
        (CLEAN.replace("950", "9_50"), "'9_50'"),
        (CLEAN.replace("80,buse", "80,NA"), "row 5.*missing"),
        (CLEAN.replace("1200", '"1,200"'), "'1,200'.*thousands"),
        (SEMICOLONS.replace(".", ",").replace("1200", "1.200"), r"'1\.200'.*thousands"),
        ("x,Species\n5%,a\n7%,b\n", "'5%'"),
        (CLEAN.replace("5.1", "5,1"), "row 2.*no column name"),
        (CLEAN + "1,2,buse\n" * 300 + "1,2,3,buse\n", "line 306"),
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
    monkeypatch.setattr(tables, "MAX_BYTES", 10)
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


@pytest.mark.parametrize("name", ["Sample ID", "No.", "PassengerId", "row_number", "sample"])
def test_a_serial_number_is_no_feature(saved, name):
    path = saved(f"{name},mass index,acid,y\n1,20,1,u\n2,27,2,u\n3,22,3,v\n4,31,4,v\n")
    assert circuits.read_dataset(path, "y").feature_names == ("mass index", "acid")
    assert circuits.read_dataset(path, "y", features=[name]).feature_names == (name,)


def test_a_word_does_not_turn_a_short_column_of_quantities_into_classes(saved):
    with pytest.raises(InputError, match="row 14: column 'y' holds 'error'"):
        circuits.read_dataset(saved("x,y\n" + "".join(f"{n},{n}.5\n" for n in range(12)) + "12,error\n"), "y")
