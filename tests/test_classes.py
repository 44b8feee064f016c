import csv
import io
import json

import pytest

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
