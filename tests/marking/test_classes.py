import csv
import io
import json

import pytest

from tinygrad221 import check

CLASS = """Timestamp,Name,ŷ,delta_o,delta_h1
9:01,Ada,0.5558,-0.1097,-0.0191
9:02,=1+1,0.5558,-0.1097,-0.0199
9:03,Cy,0.5558,oops,-0.0191
9:04,Di,,,
"""


@pytest.fixture
def mark(tmp_path, command):
    def write_and_mark(text, *options):
        (path := tmp_path / "class.csv").write_bytes(text.encode())
        return command("check", "two-two-one", path, *options)

    return write_and_mark


def test_a_row_of_marks_for_each_student(mark):
    status, out, summary = mark(CLASS)
    rows = list(csv.DictReader(io.StringIO(out)))
    assert status == 1
    assert [row["result"] for row in rows] == ["ok", "wrong", "unreadable", "no answers"]
    assert (rows[1]["first_wrong"], rows[1]["mistakes"]) == ("delta_h1", "updated-weights")
    assert rows[1]["Name"] == "'=1+1"
    assert (rows[2]["delta_o"], rows[2]["delta_h1"]) == ("unreadable", "right")
    assert "'oops' is not a number" in rows[2]["unreadable"]
    assert "updated-weights" in summary


def test_a_spreadsheet_from_another_locale(mark):
    untidy = "\ufeffQuiz 1\r\n\r\n" + CLASS.replace(",", ";").replace(".", ",").upper()
    clean, other = (json.loads(mark(text, "--format", "json")[1]) for text in (CLASS, untidy))
    assert [x.get("lines") for x in other["students"]] == [
        x.get("lines") for x in clean["students"]
    ]


def test_columns_of_a_later_step(tmp_path, command):
    (path := tmp_path / "class.csv").write_text("id,L,L (step 2)\n1,0.3033,0.2942\n")
    assert command("check", "batch", path, "-o", tmp_path / "marks.csv")[0] == 0
    assert (tmp_path / "marks.csv").read_text().endswith("right,right\n")


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (CLASS.replace("delta_h1", "delta_hl"), "Did you mean delta_h"),
        (CLASS.replace("delta_h1", "y_hat"), "two columns"),
        (
            CLASS.replace("delta_h1", "hidden delta"),
            '--column "hidden delta=NAME", or add --ignore',
        ),
        (CLASS.replace("delta_h1", "delta_h1 or delta_h2"), "names delta_h1 and delta_h2"),
        (CLASS.replace("delta_h1", "Updated w_x1h1"), "names w_x1h1, which is given"),
        ("Name,y_hat,output delta\nAda,0.5558,9.9 (4 dp)\n", "may hold answers"),
        ("Name,y_hat,L (iteration 2)\nAda,0.5558,0.1\n", "no step 2"),
        ("Name,Age\nAda,20\n", "No column"),
        ("Name,y_hat\n", "no answers"),
    ],
)
def test_an_unusable_class(mark, text, words):
    status, _, error = mark(text)
    assert status == 2
    assert words in error


def test_marks_never_replace_the_answers(mark, tmp_path):
    assert mark(CLASS, "-o", tmp_path / "class.csv")[0] == 2
    assert (tmp_path / "class.csv").read_text(encoding="utf-8") == CLASS


def results(out):
    return {
        row["Name"]: (row["result"], row["score"], row["out_of"])
        for row in csv.DictReader(io.StringIO(out))
    }


@pytest.mark.parametrize(
    "heading", ["Q2. delta_o (4 d.p.)", "What is δ_o?", "2) Delta o:", "$\\delta_{o}$ [2 marks]"]
)
def test_a_name_within_a_heading(mark, heading):
    out = mark(f"Name,y_hat,{heading}\nAda,0.5558,-0.1097\nBo,0.5558,9.9\n")[1]
    assert results(out) == {"Ada": ("ok", "2", "2"), "Bo": ("wrong", "1", "2")}


def test_a_name_is_not_cut_out_of_a_longer_one(mark):
    out = mark("Name,Q1: dL/dw_x1h1,Q2: new w_x1h1,Q3: y_hat_new\nAda,-0.01148,0.20574,0.5771\n")[1]
    assert results(out) == {"Ada": ("ok", "3", "3")}


def test_columns_are_named_or_ignored(mark):
    text = "Name,ID,Date,Response 1,Grade/10.00\nAda,17,04.01.2027,0.5558,7.50\nBo,18,,0.9,0.00\n"
    status, _, error = mark(text)
    assert (status, "Response 1" in error, "Grade" in error, "Date" in error) == (
        2,
        True,
        True,
        False,
    )
    out = mark(text, "--column", "response 1=ŷ", "--ignore", "Grade/10.00")[1]
    assert results(out) == {"Ada": ("ok", "1", "1"), "Bo": ("wrong", "0", "1")}
    for option, words in [
        ("Reply=y_hat", "no column"),
        ("ID=yy", "not a quantity"),
        ("ID", "Expected"),
    ]:
        assert words in mark(text, "--column", option)[2]


def test_a_total_is_no_student(mark):
    rows = [
        "Ada,,0.5558",
        "Mean,Sok,0.5558",
        "Total,,1.1116",
        "Class average:,,0.5558",
        "7,Average,0.5",
    ]
    status, out, summary = mark("\n".join(["Name,Surname,y_hat", *rows]))
    assert (status, list(results(out))) == (0, ["Ada", "Mean"])
    assert "totals or averages: 4, 5, 6" in summary


def test_no_work_is_not_ok(mark):
    rows = ["Ada,0.5558,-0.1097,0.2057", "Bo,0.6,-0.1,0.2", "Cy,0.5558,,", "Di,0,0,0"]
    assert results(mark("\n".join(["Name,y_hat,delta_o,w_x1h1_new", *rows]))[1]) == {
        "Ada": ("ok", "3", "3"),
        "Bo": ("imprecise", "0", "3"),
        "Cy": ("missing", "1", "3"),
        "Di": ("wrong", "0", "3"),
    }


def test_an_address_is_no_answer(mark):
    out = mark("Name,E-mail,E mail,y_hat\nAda,a1@example.org,1.5@example.org,0.5558\n")[1]
    assert results(out) == {"Ada": ("ok", "1", "1")}


def test_a_cell_may_hold_a_whole_array(tmp_path):
    (path := tmp_path / "class.csv").write_text(
        "student;dW1;Response 2\n"
        "first;[[-0.0115, -0.0019], [0.0082, 0.0014]];[0.5275 0.4900]\n"
        "second;[[-0.0115, 0.0082], [-0.0019, 0.0014]];[0.5275]\n"
    )
    first, second = check("two-two-one", path, columns={"Response 2": "a1"}).students
    assert (first.result, first.score, first.out_of) == ("ok", 6, 6)
    assert (second.marking.mistakes, second.score) == (["transposed"], 2)
    assert "a1 is a vector of 2" in next(iter(second.unreadable.values()))
