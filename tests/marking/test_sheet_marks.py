"""Each student on a sheet of their own. The answers come from the simulated students."""

import csv
import io
import json
import re
import shutil
import tomllib

import pytest

from benchmarks.students import work
from tinygrad221 import check
from tinygrad221.cli import main
from tinygrad221.errors import InputError
from tinygrad221.textbook.problems import example_names

ASK = ["y_hat", "delta_o", "delta_h1", "w_x1h1_new"]
ROSTER = """Student,ID,SIS Login ID,Section,Quiz 1 (881)
    Points Possible,,,,(read only)
"Ámes, Ada",1001,ada@example.org,A,7.50
"Brook, Bo",1002,bo@example.org,A,2.25
"Cole, Cy",1003,cy@example.org,B,
"Dale, Di",1004,di@example.org,B,9.00
"Dale, Di",1005,dd@example.org,B,1.00
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    home = tmp_path_factory.mktemp("week")
    (home / "roster.csv").write_text(ROSTER, encoding="utf-8")
    options = ["--roster", home / "roster.csv", "--count", 6, "--ask", ",".join(ASK), "--seed", 7]
    assert main(["exercise", *map(str, options), "-o", str(home / "sheets")]) == 0
    return home / "sheets"


@pytest.fixture
def answers(folder):
    def on(sheet, mistake=None):
        keys = tomllib.loads((folder / f"exercise-7-{sheet}.toml").read_text())
        return ",".join(f"{work(keys, mistake=mistake)[name]:.4f}" for name in ASK)

    return on


@pytest.fixture
def mark(folder, tmp_path):
    def run(header, *rows, folder=folder, **options):
        header = header.replace("ANSWERS", ",".join(ASK))
        (tmp_path / "class.csv").write_text("\n".join([header, *rows]), encoding="utf-8")
        return check(folder, tmp_path / "class.csv", **options)

    return run


def outcomes(marks):
    return [(x.sheet.removeprefix("exercise-7-"), x.result, x.score) for x in marks.students]


def table(path):
    return [*csv.reader(io.StringIO(path.read_text(encoding="utf-8-sig")))]


@pytest.mark.parametrize("code", ["exercise-7-{}", "Exercise 7–{}", " EXERCISE-7-{}.toml", "7-{}"])
def test_each_row_is_marked_on_the_sheet_that_it_names(mark, answers, code):
    marks = mark("Sheet code,ANSWERS", *(f"{code.format(k)},{answers(k)}" for k in range(6, 0, -1)))
    assert outcomes(marks) == [(str(k), "ok", 4) for k in range(6, 0, -1)]
    assert marks.ok
    assert not any(student.note for student in marks.students)


@pytest.mark.parametrize(
    ("headings", "ada", "bo"),
    [
        ("Email Address", "ADA@example.org", "bo@example.org"),
        ("Student number", "01001", "1002"),
        ("First name,Surname", "ada,ames", "Bo,Brook"),
        ("ID,Your name", "2,Ada Ámes", "1,Brook Bo"),
    ],
)
def test_the_roster_knows_the_sheet(mark, answers, headings, ada, bo):
    marks = mark(f"{headings},ANSWERS", f"{bo},{answers(2)}", f"{ada},{answers(1)}")
    assert outcomes(marks) == [("2", "ok", 4), ("1", "ok", 4)]
    assert (marks.absent, marks.ok) == (["Cole, Cy", "Dale, Di", "Dale, Di"], False)


def test_namesakes_are_told_apart_by_their_code_alone(mark, answers):
    marks = mark("Name,exercise,ANSWERS", f"Di Dale,7-5,{answers(5)}", f"Di Dale,,{answers(4)}")
    assert outcomes(marks) == [("5", "ok", 4), ("", "no sheet", 0)]
    assert marks.students[0].note == ""
    assert "The answers fit exercise-7-4" in marks.students[1].note


def test_rows_that_are_not_the_students_own(mark, answers):
    marks = mark(
        "Name,exercise,ANSWERS",
        f"Ada Ames,exercise-7-1,{answers(2)}",
        f"Bo Brook,exercise-7-2,{answers(2, 'dropped-slope')}",
        f"Cy Cole,exercise-7-2,{answers(2)}",
        f"Didi,exercise-7-4,{answers(4)}",
        f"Ada Ames,exercise-7-99,{answers(1)}",
    )
    assert [student.note for student in marks.students] == [
        "The answers fit exercise-7-2 (Brook, Bo), where they score 4.",
        "",
        "Names exercise-7-2, but was given exercise-7-3.",
        "The roster does not single out 'Didi', and is taken to be the sheet's owner.",
        "'exercise-7-99' is not one of these sheets.",
    ]
    assert [x.result for x in marks.students] == ["wrong", "wrong", "ok", "ok", "ok"]


def test_a_stranger_cannot_change_the_grade_of_a_sheets_owner(mark, answers, tmp_path):
    marks = mark("Name,exercise,ANSWERS", f"Zed,7-1,{answers(1)}", "Ada Ames,7-1,9,9,9,9")
    marks.save_gradebook(tmp_path / "grades.csv")
    assert table(tmp_path / "grades.csv")[1][-1] == "0"
    assert marks.students[0].note == "The roster does not single out 'Zed'."


def test_a_gradebook_has_each_students_best_score(mark, answers, tmp_path):
    rows = f"1001,{answers(1)}", "1001,9,9,9,9", "1002,9,9,9,9", "1003,,,,", f"9999,{answers(6)}"
    marks = mark("ID,ANSWERS", *rows)
    marks.save_gradebook(tmp_path / "grades.csv")
    header, *rows = table(tmp_path / "grades.csv")
    assert header == ["Student", "ID", "SIS Login ID", "Section", "score"]
    assert [(row[1], row[-1]) for row in rows] == [
        ("1001", "4"), ("1002", "0"), ("1003", ""), ("1004", ""), ("1005", ""),
    ]  # fmt: skip
    assert "Ámes, Ada has lines 2, 3" in str(marks)


def test_the_commonest_mistakes_and_the_hardest_questions(mark, answers):
    rows = [
        f"7-{k},{answers(k, 'sign' if k < 3 else 'updated-weights' if k < 4 else None)}"
        for k in range(1, 6)
    ]
    marks = json.loads(mark("exercise,ANSWERS", *rows).render("json"))
    assert marks["mistakes"] == {"sign": 2, "updated-weights": 1}
    assert marks["hardest"] == {"w_x1h1_new": 2, "delta_h1": 1}


@pytest.mark.parametrize(
    ("header", "row"),
    [
        (
            "Timestamp,Username,Total score,1. y_hat,1. y_hat [Score],1. y_hat [Feedback],"
            "2. delta_o,2. delta_o [Score],3. delta_h1,4. new w_x1h1",
            "2027/01/04 9:00:01,bo@example.org,0.00 / 4,{},-- / 1,,{},0.00 / 1,{},{}",
        ),
        (
            "ID,Email,Name,Total points,y_hat,Points - y_hat,Feedback - y_hat,delta_o,delta_h1,"
            "w_x1h1_new,Your sheet",
            "1,anonymous,,0.5,{},0.5,,{},{},{},exercise-7-2",
        ),
        (
            "Last name,First name,Grade/10.00,Response 1,Response 2,Response 3,Response 4,"
            "Response 5,Right answer 1",
            "Brook,Bo,7.50,exercise-7-2,{},{},{},{},0.5",
        ),
        (
            "name,id,attempt,31: Find y_hat.,1.0,32: Find delta_o.,1.0,33: Find delta_h1.,1.0,"
            "34: Find w_x1h1_new.,1.0,n correct,score",
            "Bo Brook,1002,1,{},0.0,{},0.0,{},0.0,{},0.0,0,0.0",
        ),
    ],
)
def test_the_columns_that_forms_add(mark, answers, header, row):
    marks = mark(header, row.format(*answers(2).split(",")))
    assert outcomes(marks) == [("2", "ok", 4)]


@pytest.mark.parametrize(
    ("header", "row", "words"),
    [
        ("exercise,Response 1,Response 2", "7-1,0.5,0.25", "may hold answers"),
        ("exercise,y_hat,output delta", "7-1,0.5,0.25", "may hold answers"),
        ("exercise,ANSWERS", "7-1,,,,", "no answers"),
        ("Who,ANSWERS", "Ada,0.5,0.25,0.1,0.1", "No row"),
    ],
)
def test_an_unusable_class(mark, header, row, words):
    with pytest.raises(InputError, match=words):
        mark(header, row)


def test_without_a_roster(folder, mark, answers, tmp_path):
    bare = shutil.copytree(folder, tmp_path / "bare", ignore=shutil.ignore_patterns("*roster*"))
    rows = [f"Pupil,7-{k},{answers(k)}" for k in range(1, 6)]
    with pytest.raises(InputError, match="no roster"):
        mark("Name,Paper,ANSWERS", *rows, folder=bare, ignore=["Paper"])
    marks = mark("Name,Paper,ANSWERS", *rows, folder=bare, columns={"paper": "exercise"})
    assert marks.absent == ["exercise-7-6"]
    assert len({path.name for path in marks.save_feedback(tmp_path / "reports")}) == 5


def test_the_code_of_another_week_stops_nothing(folder, mark, answers, tmp_path, command):
    both = shutil.copytree(folder, tmp_path / "both")
    command("exercise", "--shape", "1-1", "--seed", 8, "-o", both)
    rows = f"1001,7-1,{answers(1)}", f"1002,8-1,{answers(2)}", f"1003,7-3,{answers(3)}"
    marks = mark("ID,exercise,ANSWERS", *rows, folder=both)
    assert outcomes(marks) == [("1", "ok", 4), ("2", "ok", 4), ("3", "ok", 4)]
    assert marks.students[1].note == "'8-1' is not one of these sheets."


def test_a_report_for_each_student(folder, answers, tmp_path, command):
    rows = f"1001,{answers(2)}", f"1002,{answers(2, 'updated-weights')}", "1003,<b>,,,", "1004,,,,"
    (path := tmp_path / "class.csv").write_text("\n".join([f"ID,{','.join(ASK)}", *rows]))
    status, out, _ = command("check", folder, path, "--feedback", tmp_path / "reports")
    assert (status, [x["score"] for x in csv.DictReader(io.StringIO(out))][1]) == (1, "3")
    reports = {x.stem: x.read_text(encoding="utf-8") for x in (tmp_path / "reports").iterdir()}
    assert {*reports} == {"all-reports", "report-Ámes-Ada", "report-Brook-Bo", "report-Cole-Cy"}
    assert "Brook" not in reports["report-Ámes-Ada"]
    assert "&lt;b&gt;" in reports["report-Cole-Cy"]
    done, due = re.split("As it should be", reports["report-Brook-Bo"].split("<table")[0])
    assert answers(2, "updated-weights").split(",")[2].lstrip("-") in done
    assert (">new<" in done, ">new<" in due) == (True, False)


def test_reports_are_kept_out_of_what_is_handed_out(folder, answers, tmp_path, command):
    (path := tmp_path / "class.csv").write_text(f"ID,{','.join(ASK)}\n1001,{answers(2)}")
    status, _, err = command("check", folder, path, "--feedback", folder / "hand-out" / "each")
    assert (status, "for all students to see" in err) == (2, True)
    assert not list(folder.rglob("report-*"))


def test_a_class_on_one_problem_gets_reports_and_grades_too(tmp_path, command):
    (path := tmp_path / "class.csv").write_text("Name,y_hat\n../Ada,0.5558\nada,0.9\n")
    command("check", "two-two-one", path, "--feedback", tmp_path, "--gradebook", tmp_path / "g.csv")
    assert table(tmp_path / "g.csv") == [["Name", "score"], ["../Ada", "1"], ["ada", "0"]]
    assert {x.stem for x in tmp_path.glob("report-*")} == {"report-Ada", "report-ada-line-3"}


@pytest.mark.parametrize("problem", example_names())
def test_the_blank_table_filled_in_from_the_keys_gets_full_marks(tmp_path, command, problem):
    command("exercise", "--like", problem, "--count", 2, "--seed", 1, "-o", tmp_path)
    header, *rows = table(path := tmp_path / "exercise-1.answers.csv")
    for row in rows:
        row[2:] = re.findall(r" = (.*)", (tmp_path / f"{row[1]}.key.txt").read_text("utf-8"))
    rows.append([*rows[0][:-1], "9.1234"])
    with path.open("w", encoding="utf-8") as file:
        csv.writer(file).writerows([header, *rows])
    marks = check(tmp_path, path)
    assert [x.out_of - x.score for x in marks.students] == [0, 0, 1]
    assert "first wrong number" in marks.save_feedback(tmp_path)[2].read_text("utf-8")


def test_a_roster_may_grow_at_its_end(tmp_path, command):
    def write(*names):
        (tmp_path / "r.csv").write_text("\n".join(["Name", *names]), encoding="utf-8")
        return command("exercise", "--roster", tmp_path / "r.csv", "--seed", 1, "-o", tmp_path)

    assert [write(*names)[0] for names in ("BC", "BCÉ", "BCÉ")] == [0, 0, 0]
    assert "at the end of the roster" in write(*"ABCÉ")[2]
    assert table(tmp_path / "exercise-1.roster.csv")[1:] == [
        ["B", "exercise-1-1"], ["C", "exercise-1-2"], ["É", "exercise-1-3"],
    ]  # fmt: skip


@pytest.mark.parametrize("text", ["Ada Ames\nBo Brook\n", "Student 1\nStudent 2\n", "Name\n"])
def test_a_roster_without_headings_loses_nobody(tmp_path, command, text):
    (tmp_path / "r.csv").write_text(text)
    assert command("exercise", "--roster", tmp_path / "r.csv", "-o", tmp_path / "sheets")[0] == 2


def test_a_sheet_shows_the_name_and_no_grade(folder):
    page = (folder / "hand-out" / "each" / "exercise-7-1.html").read_text(encoding="utf-8")
    assert ("Ámes, Ada" in page, "7.50" in page, "Brook" in page) == (True, False, False)


def test_only_the_students_own_name_is_printed(tmp_path, command):
    (tmp_path / "r.csv").write_text(
        "First name,Last name,Parent name,Parent email,Phone number,Student notes,Student grade\n"
        "Ada,Ames,Pa Ames,pa@example.org,555-0101,extra time,B\n"
    )
    command("exercise", "--roster", tmp_path / "r.csv", "--seed", 1, "-o", tmp_path)
    assert table(tmp_path / "exercise-1.roster.csv")[1] == ["Ada", "Ames", "exercise-1-1"]
    assert "extra time" not in (tmp_path / "hand-out/each/exercise-1-1.html").read_text("utf-8")


@pytest.mark.parametrize(
    ("headings", "cells", "assigned"),
    [
        ("name,id,section_id", "Zed,4300,1001", ""),
        ("Name,Student ID", "Bo Brook,1001", ""),
        ("Name,Student ID,Email", "Ada Ames,1002,ada@example.org", "exercise-7-1"),
        ("Name,Student ID,Sheet", "Ada Ames,1002,7-1", "exercise-7-1"),
        ("1. What is your name?,Comments for the student rep", "Ada Ames,none", "exercise-7-1"),
        ("Email,Name2", "anonymous,Ada Ames", "exercise-7-1"),
        ("id", "1001.0", "exercise-7-1"),
    ],
)
def test_a_row_is_never_given_to_the_wrong_student(mark, answers, headings, cells, assigned):
    known = ",".join(["", *[""] * headings.count(","), "cy@example.org", answers(3)])
    marks = mark(f"{headings},Login,ANSWERS", f"{cells},,{answers(1)}", known)
    assert [x.assigned for x in marks.students] == [assigned, "exercise-7-3"]


def test_a_second_attempt_has_one_grade_and_the_report_that_goes_with_it(tmp_path):
    rows = "1,a@example.org,Ada,0.9", "2,A@example.org,Ada,0.5558", "3.0,anonymous,Bo,0.9"
    (path := tmp_path / "class.csv").write_text("\n".join(["ID,Email,Name,y_hat", *rows]))
    marks = check("two-two-one", path)
    marks.save_gradebook(tmp_path / "g.csv")
    assert [row[-2:] for row in table(tmp_path / "g.csv")[1:]] == [["Ada", "1"], ["Bo", "0"]]
    reports = [x.stem for x in marks.save_feedback(tmp_path)]
    assert reports == ["report-Ada", "report-Ada-line-2", "report-Bo"]


def test_a_roster_of_one_column_may_have_a_title(tmp_path, command):
    (tmp_path / "r.csv").write_text("Class 7b\n\nName\nAda Ames\nBo Brook\n")
    command("exercise", "--roster", tmp_path / "r.csv", "--seed", 1, "-o", tmp_path)
    names = [row[0] for row in table(tmp_path / "exercise-1.roster.csv")]
    assert names == ["Name", "Ada Ames", "Bo Brook"]


def test_a_late_student_takes_the_next_spare(tmp_path, command):
    options = "--roster", tmp_path / "r.csv", "--count", 3, "--seed", 1, "-o", tmp_path
    for names in "Ada", "Ada\nBo", "Ada\nBo":
        (tmp_path / "r.csv").write_text(f"Name\n{names}\n")
        assert command("exercise", *options)[0] == 0
    assert table(tmp_path / "exercise-1.roster.csv")[2] == ["Bo", "exercise-1-2"]
    assert command("exercise", *options, "--shape", "3-2-1")[0] == 2


def test_an_export_may_put_an_apostrophe_before_a_number(mark, answers):
    escaped = ",".join(f"'{x}" for x in answers(1).split(","))
    marks = mark("ID,ANSWERS", f"'1001,{escaped}", "1002,'-,'-,'-,'-")
    assert outcomes(marks) == [("1", "ok", 4), ("2", "no answers", 0)]


@pytest.mark.parametrize(("second", "graded"), [("Cy", "Ada Bo Cy"), ("Ada", "Ada Bo")])
def test_two_sections_may_share_a_folder_and_a_form(tmp_path, command, second, graded):
    for seed, names in enumerate(["Ada\nBo", second], 1):
        (tmp_path / "r.csv").write_text(f"Name\n{names}\n")
        command("exercise", "--roster", tmp_path / "r.csv", "--seed", seed, "-o", tmp_path)
    (path := tmp_path / "c.csv").write_text(f"Name,Sheet,L\nAda,1-1,9\nBo,1-2,9\n{second},2-1,9")
    check(tmp_path, path).save_gradebook(tmp_path / "g.csv")
    assert table(tmp_path / "g.csv")[1:] == [[name, "0"] for name in graded.split()]
