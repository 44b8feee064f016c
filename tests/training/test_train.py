import csv
import io
import json
import math
import random
import re
from pathlib import Path

import numpy as np
import openpyxl
import pytest
import safetensors.numpy

from tinygrad221.errors import InputError
from tinygrad221.training.datasets import load_dataset
from tinygrad221.training.models import Model

VERSION_1 = (Path(__file__).parents[1] / "models") / "version-1.safetensors"


@pytest.fixture
def run(command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(*arguments, status=0):
        found, out, err = command(*arguments)
        assert found == status
        assert not (status and out)
        return err if status else out

    return run


def write(text, name="data.csv"):
    Path(name).write_text(text, encoding="utf-8")
    return name


def rows_of(text, separator=","):
    return list(csv.DictReader(io.StringIO(text), delimiter=separator))


def test_xor(run):
    assert "100.0% right (4 of 4 rows)" in run("train", "xor", "-o", "m")
    assert [row["predicted_y"] for row in rows_of(run("predict", "m", "xor"))] == list("0110")


def test_moons_with_plots_and_a_seed(run):
    report = run("train", "moons", "-o", "a", "--loss-plot", "l.png", "--boundary-plot", "b.svg")
    assert int(re.search(r"held out .*\((\d+) of 40 rows", report)[1]) >= 38
    assert Path("l.png").read_bytes().startswith(b"\x89PNG") and "<svg" in Path("b.svg").read_text()
    run("train", "moons", "-o", "b")
    run("train", "moons", "-o", "c", "--seed", 1)
    assert Path("a").read_bytes() == Path("b").read_bytes() != Path("c").read_bytes()


def test_a_quantity_is_learnt_in_its_own_units(run):
    draw = random.Random(0)
    points = [(draw.uniform(1e6, 2e6), draw.uniform(0, 1e-3)) for _ in range(100)]
    lines = [f"row{k},{3 * a - 1e9 * b + 7},{a},{b},5" for k, (a, b) in enumerate(points)]
    write("\n".join(["id,y,a,b,constant", *lines]))
    options = "--hidden", 0, "--optimizer", "sgd", "--momentum", 0.5
    assert "R² 1.000" in run(
        "train", "data.csv", "--target", "Y", "--ignore", "id", *options, "-o", "m"
    )
    write("Constant;note;B;A\n5;=1+1;0,0005;1500000\n", "new.csv")
    (row,) = rows_of(run("predict", "m", "new.csv"), ";")
    assert float(row["predicted_y"].replace(",", ".")) == pytest.approx(4_000_007, rel=1e-9)
    assert row["note"] == "'=1+1"


def test_class_names_stay_text(run):
    names = ["=cmd", r"$\bad$", "[red]_x"]
    write("$a^$,b,kind\n" + "".join(f"{k % 3},{k},{names[k % 3]}\n" for k in range(30)))
    assert "[red]_x" in run("train", "data.csv", "-o", "m", "--boundary-plot", "b.png")
    run("predict", "m", "data.csv", "-o", "out.csv")
    predicted = [row["predicted_kind"] for row in rows_of(Path("out.csv").read_text())]
    assert predicted == ["'=cmd", *names[1:]] * 10


@pytest.mark.parametrize(
    "text",
    [
        "a,b,y\n1234.5,-0.25,No\n2000,0.001,Yes\n3,1.125,No\n",
        "Title\n\na;b;y\n1234,5;-0,25;No\n\n2000;1e-3;Yes\n3;1,125;NO\n",
        "a;b;y\n1.234,5;−0,25;No\n2.000;0,001;Yes\n3;1,125;no.\n",
        'a,b,y\n"1,234.5",-.25,No\n"2,000",1E-3,Yes\n+3,1.125, no\n',
        "a\tb\ty\n1 234,5\t-0,25\tNo\n2\u00a0000\t0,001\tYes\n3\t1,125\tＮｏ\n",
        "a,b,y\n１２３４．５,－０．２５,No\n2000,0.001,Yes\n3,1.125,No\n",
        ",a,b,y\n0,1234.5,-0.25,No\n1,2000,0.001,Yes\n2,3,1.125,No\n",
    ],
)
def test_untidy_tables_give_the_same_numbers(run, text):
    data = load_dataset(write(text))
    assert (data.inputs, data.classes, data.y.tolist()) == (["a", "b"], ["No", "Yes"], [0, 1, 0])
    assert data.X.tolist() == [[1234.5, -0.25], [2000, 0.001], [3, 1.125]]


def test_an_ambiguous_comma_is_not_guessed(run):
    write("x;y\n1,234;1\n2;3\n")
    assert "row 2, column 'x': '1,234' can be read in two ways" in run(
        "train", "data.csv", status=2
    )
    assert [load_dataset("data.csv", decimal=mark).X[0, 0] for mark in ",."] == [1.234, 1234]


def test_an_ambiguous_point_is_not_guessed_between_semicolons(run):
    write("x;y\n980;1\n12.000;3\n")
    assert "'12.000' can be read in two ways" in run("train", "data.csv", status=2)
    assert [load_dataset("data.csv", decimal=mark).X[1, 0] for mark in ",."] == [12000, 12]


def test_classes_share_the_decimal_mark_of_the_inputs(run):
    write("x;y\n" + "0,5;500\n1,5;1.000\n" * 2)
    assert load_dataset("data.csv").classes == ["500", "1000"]


def test_na_is_a_class_only_if_the_user_says_so(run):
    write("x,y\n1,EU\n2,NA\n")
    assert "row 3, column 'y': 'NA' looks like a missing" in run("train", "data.csv", status=2)
    assert load_dataset("data.csv", task="classes").classes == ["EU", "NA"]


def test_whole_numbers_are_classes_if_few(run):
    write("x,y\n" + "".join(f"{k},{[10, 2, '2.0'][k % 3]}\n" for k in range(12)))
    assert load_dataset("data.csv").classes == ["2", "10"]
    assert load_dataset("data.csv", task="numbers").classes == []
    assert load_dataset("data.csv", "x").classes == []


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("a,b,y\n1,2,3\n\n4,,6\n", "", "row 4, column 'b' is empty"),
        ("a,y\n1,2\n2,3\n3,4x\n", "", "row 4, column 'y': '4x' is not a number"),
        ("a,y\n1,2\nnan,3\n3,4\n", "", "1 of 3 rows have gaps, too many"),
        ("a,y\n1,cat\n2,\n3,dog\n", "", "row 3, column 'y' is empty"),
        ("a,y\n1,cat\n2,cat\n", "", "but has 1"),
        ("a,y\n" + "".join(f"{k},${k}\n" for k in range(30)), "", "such as '$0'"),
        ("name,y\nAda,1\nBo,2\nCy,4\n", "", "column 'name' holds 3 different texts"),
        ("id,y\n1,1\n2,2\n3,4\n", "", "no column that can be an input"),
        ("a,b,y\n$1,1,1\n$2,1,2\n$3,2,4\n", "", "row 2, column 'a': '$1' is not a plain number"),
        ("a,y\n1,2\ninf,3\n3,4\n", "", "row 3, column 'a': 'inf' is not a number"),
        ("a,y\n", "", "no rows"),
        ("y\n1\n2\n", "", "two named columns"),
        ("a,a,y\n1,2,3\n", "", "2 columns named 'a'"),
        ("a,price\n1,2\n", "--target prize", "Did you mean price?"),
        ("a,y\n1,2\n", "--hidden 3-x", "as in 16-16"),
        ("a,y\n1,2\n", "--hidden 5000-5000", "The limits are"),
        ("a,y\n1,2\n", "--momentum 0.9", "option of sgd"),
        ("a,y\n1,2\n", "--epochs 0", "--epochs"),
        ("a,y\n1,2\n", "--lr nan", "--lr"),
        ("a,y\n1,2\n", "--boundary-plot b.png", "needs two inputs"),
        ("a,y\n1,2\n", "--loss-plot l.txt", "ends in .png"),
        ("a,y\n1,2\n", "-o data.csv", "would overwrite"),
        ("a,y\n1,2\n", "-o missing/m", "folder that exists"),
        ("a,y\n1,2\n2,5\n3,3\n", "--optimizer sgd --lr 1e6 --hidden 0 -o m", "diverged in epoch"),
    ],
)
def test_unusable_input_is_explained_and_nothing_is_written(run, text, options, message):
    assert message in run("train", write(text), *options.split(), status=2)
    assert [(p.name, p.read_text()) for p in Path().iterdir()] == [("data.csv", text)]


def sample(count=40):
    """Rows of a, b and a class."""
    draw = random.Random(0)
    return [[round(draw.random(), 3), draw.randrange(9), draw.choice("pq")] for _ in range(count)]


def table(header, rows):
    return write("".join(",".join(map(str, row)) + "\n" for row in [header.split(","), *rows]))


def assert_is_the_sample(data, note, without=()):
    rows = [row for k, row in enumerate(sample()) if k not in without]
    assert data.X.tolist() == [row[:2] for row in rows]
    assert [data.classes[int(k)] for k in data.y] == [row[2] for row in rows]
    assert note in "\n".join(text for _, text in data.notes)


@pytest.mark.parametrize(
    ("name", "cell"),
    [
        ("Id", lambda k: k + 1), ("Unnamed: 0", lambda k: 3 * k), ("PassengerId", lambda k: 9 + k),
        ("student_id", lambda k: 7919 * k % 1000), ("S. No.", lambda k: f"{k}.0"),
        ("序号", lambda k: k + 1), ("name", lambda k: f"Student {k}"), ("empty", lambda k: ""),
        ("date", lambda k: f"01.03.{1980 + k}"),
    ],
)  # fmt: skip
def test_columns_that_only_tell_rows_apart_are_left_out(run, name, cell):
    table(f"{name},a,b,y", [[cell(k), *row] for k, row in enumerate(sample())])
    assert_is_the_sample(load_dataset("data.csv"), f"column {name!r}")


@pytest.mark.parametrize(
    ("name", "cell", "keep"),
    [
        ("Id", lambda k: k, ["id"]), ("day", lambda k: k + 1, []), ("x1", lambda k: k, []),
        ("index", lambda k: k + 0.5, []), ("store_id", lambda k: k % 3, []),
        ("acid", lambda k: 7 * k, []), ("size", lambda k: k + 20, []),
    ],
)  # fmt: skip
def test_quantities_that_look_like_row_numbers_stay(run, name, cell, keep):
    table(f"{name},a,b,y", [[cell(k), *row] for k, row in enumerate(sample())])
    data = load_dataset("data.csv", keep=keep)
    assert (data.inputs, data.notes) == ([name, "a", "b"], [])


def test_an_id_cannot_give_away_a_sorted_target(run):
    rows = sorted(sample(500), key=lambda row: row[2])
    report = run("train", table("Id,a,b,y", [[k, *row] for k, row in enumerate(rows, 1)]))
    assert "left out  column 'Id'" in report
    assert float(re.search(r"held out +([\d.]+)%", report)[1]) < 65


@pytest.mark.parametrize(
    "foot",
    [
        [["Total", 21.5, 160, ""]],
        [["Sum", 21.5, 160, ""], ["Mean", 0.5, 4, ""], ["Source: a survey"]],
    ],
)
def test_totals_and_notes_are_not_rows(run, foot):
    table("Id,a,b,y", [[k, *row] for k, row in enumerate(sample())] + foot)
    assert_is_the_sample(load_dataset("data.csv"), "of totals or notes: 42")
    run("train", "data.csv", "--epochs", 1, "-o", "m")
    predicted = [bool(row["predicted_y"]) for row in rows_of(run("predict", "m", "data.csv"))]
    assert predicted == [True] * 40 + [False] * len(foot)


def test_a_total_with_no_label_is_known_by_its_sums(run):
    rows = [row[:2] for row in sample()]
    data = load_dataset(table("b,a", [*rows, [*map(sum, zip(*rows, strict=True))]]), task="numbers")
    assert data.y.tolist() == [row[1] for row in rows]


def test_a_category_called_average_is_no_total(run):
    table("quality,a,y", [[["good", "average"][k % 2], k, k * k] for k in range(12)])
    assert len(load_dataset("data.csv").y) == 12
    run("train", "data.csv", "--epochs", 1, "-o", "m")
    found = rows_of(run("predict", "m", write("quality,a\ngood,1\naverage,2\n")))
    assert [bool(row["predicted_y"]) for row in found] == [True, True]


def test_a_table_with_no_header(run):
    write("".join(f"{a},{b},{y}\n" for a, b, y in sample()))
    assert_is_the_sample(load_dataset("data.csv"), "columns are numbered")
    assert load_dataset("data.csv", "column 1").inputs == ["column 2", "column 3", "column 3"]
    assert "header    none" in run("train", "data.csv", "--epochs", 1, "-o", "m")
    (row,) = rows_of(run("predict", "m", write("0.5,3\n")))
    assert row["column 1"] == "0.5" and row["predicted_column 3"] in ("p", "q")


@pytest.mark.parametrize(
    ("header", "target"), [("0,1,2", None), ("400,410,kind", None), ("7,8,9", "9"), ("a,1,p", None)]
)
def test_numbers_can_be_a_header(run, header, target):
    data = load_dataset(table(header, sample()), target)
    assert (data.inputs, len(data.y)) == (header.split(",")[:2], 40)


def test_a_few_rows_with_gaps_are_left_out_and_get_no_prediction(run, command):
    rows = sample()
    rows[3][0], rows[7][1], rows[9][2], rows[11][2] = "", "NA", "", "?"
    table("a,b,y", rows)
    assert_is_the_sample(load_dataset("data.csv"), "4 rows with gaps: 5, 9, 11, 13", {3, 7, 9, 11})
    run("train", "data.csv", "--epochs", 1, "-o", "m")
    status, out, remark = command("predict", "m", "data.csv")
    assert status == 0 and "2 rows" in remark and ": 5, 9." in remark
    assert [k for k, row in enumerate(rows_of(out)) if not row["predicted_y"]] == [3, 7]
    assert "No row can be predicted" in run("predict", "m", write("a,b\n,1\n"), status=2)


def test_categories_are_encoded_and_saved(run):
    extra = {"red": 10, "EU": 20, "NA": 40}
    rows = [[x, a, extra[x] + a] for x in extra for a in range(10)]
    options = "--hidden", 0, "--optimizer", "sgd", "--lr", 0.2, "-o", "m"
    report = run("train", table("kind,a,y", rows), *options)
    assert "encoded   column 'kind' gives an input for each of EU, NA, red" in report
    found = rows_of(run("predict", "m", write("a,kind\n2.5,RED\n1,NA\n1,blue\n")))
    assert [float(row["predicted_y"]) for row in found[:2]] == pytest.approx([12.5, 41])
    assert found[2]["predicted_y"] == ""
    assert description_of("m")["format_version"] == 2
    run("train", "xor", "-o", "m")
    assert description_of("m")["format_version"] == 1


def test_numbers_beside_a_word_are_categories_only_if_it_recurs(run):
    rows = [[["0", "1", "2", "3+"][k % 4], k * k] for k in range(12)]
    assert load_dataset(table("children,y", rows)).categories == {0: "0", 1: "1", 2: "2", 3: "3+"}
    assert "'3+' is not a number" in run("train", table("children,y", rows[:7]), status=2)


def description_of(path):
    with safetensors.safe_open(path, "numpy") as file:
        return json.loads(file.metadata()["tinygrad221"])


def test_a_workbooks_numbers_are_never_ambiguous(run):
    book = openpyxl.Workbook()
    for row in ["a", "b", "y"], [1.234, "0,5", 1], [2.345, "1,125", 3], ["1.000,5", 1.125, 4]:
        book.active.append(row)
    book.save("data.xlsx")
    assert load_dataset("data.xlsx").X.tolist() == [[1.234, 0.5], [2.345, 1.125], [1000.5, 1.125]]


def test_a_version_1_file_still_opens(run):
    """It holds sigmoid(3 tanh(a' - 2 b' + 0.5) - 1), with a' = (a - 1) / 2 and b' = b / 4."""
    (row,) = rows_of(run("predict", VERSION_1, write("b,a\n2,5\n")))
    assert row["predicted_answer"] == "yes"
    assert float(row["probability"]) == pytest.approx(1 / (1 + math.exp(1 - 3 * math.tanh(1.5))))
    assert "no column 'b'" in run("predict", VERSION_1, write("a,c\n1,2\n"), status=2)


@pytest.mark.parametrize(
    ("description", "tensors", "message"),
    [
        ({"format_version": 3}, {}, "newer format 3"),
        ({"activation": "eval"}, {}, "not a model"),
        ({"classes": ["a", "b", "c"]}, {}, "does not fit"),
        ({}, {"0.weight": np.ones((3, 2))}, "not a model"),
        ({}, {"0.weight": np.ones(2)}, "not a model"),
        ({}, {"0.bias": np.array([np.nan])}, "not finite"),
    ],
)
def test_damaged_models_are_refused(tmp_path, description, tensors, message):
    metadata = {"tinygrad221": json.dumps(description_of(VERSION_1) | description)}
    tensors = safetensors.numpy.load_file(VERSION_1) | tensors
    safetensors.numpy.save_file(tensors, tmp_path / "m", metadata)
    with pytest.raises(InputError, match=message):
        Model.load(tmp_path / "m")


def test_other_files_are_not_models(run):
    safetensors.numpy.save_file({"w": np.ones(1)}, "foreign")
    for name in write("a,b\n1,2\n"), "foreign":
        assert "not a model" in run("predict", name, "xor", status=2)
    assert "Cannot read" in run("predict", "missing", "xor", status=2)
