import datetime
import zipfile

import openpyxl
import pytest

from tinygrad221.errors import InputError
from tinygrad221.text.tables import parse_table, read_table, to_csv

HEADER, ROWS = ("name", "x", "y"), [("Ada", "1.5", "2"), ("Bo Li", "-3", "4")]


@pytest.mark.parametrize(
    ("text", "lines"),
    [
        ("name,x,y\nAda,1.5,2\nBo Li,-3,4\n", [2, 3]),
        ("\ufeffname;x;y\r\nAda;1.5;2\r\nBo Li;-3;4", [2, 3]),
        ("name\tx\ty\n\nAda\t1.5\t2\n\t\t\nBo Li\t-3\t4\n\n", [3, 5]),
        ('name , x, y\n"Ada", "1.5" ,2\n Bo Li ,-3,4\n', [2, 3]),
        ("Marks\n\nname,x,y\nAda,1.5,2\nBo Li,-3,4\n", [4, 5]),
        ("Marks, week 2;;\nSaved;today;\n;;\nname;x;y\nAda;1.5;2\nBo Li;-3;4\n", [5, 6]),
        (",name,x,y,,\n,Ada,1.5,2,,\n,Bo Li,-3,4,,\n", [2, 3]),
        ("```csv\nname,x,y\n\x1b[32mAda\x1b[0m,1.5,2\nBo Li,-3,4\n```\n", [3, 4]),
        ("sep=|\nname|x|y\nAda|1.5|2\nBo Li|-3|4\n", [3, 4]),
    ],
)
def test_untidy_files_give_the_same_table(tmp_path, text, lines):
    path = tmp_path / "table.csv"
    path.write_bytes(text.encode())
    table = read_table(path)
    assert (table.header, table.rows, table.lines) == (HEADER, ROWS, lines)


def test_decimal_commas_do_not_split_cells():
    table = parse_table("x;y\n0,5;1,5\n2,25;3,5\n4,5;0,1\n", "t")
    assert table.rows == [("0,5", "1,5"), ("2,25", "3,5"), ("4,5", "0,1")]


@pytest.mark.parametrize(
    ("text", "header", "last"),
    [
        ("Größe, cm;Gewicht, kg\n1,5;2,5\n", ("Größe, cm", "Gewicht, kg"), ("1,5", "2,5")),
        ("Größe,cm;Gewicht,kg\n170,5;62\n", ("Größe,cm", "Gewicht,kg"), ("170,5", "62")),
        ("Marks, week 2\nSaved, today\nx;y\n0,5;1\n", ("x", "y"), ("0,5", "1")),
        ("Marks; week 2\nx,y\n0.5,1\n", ("x", "y"), ("0.5", "1")),
        ("x,tags\n1,a;b\n2,c;d\n", ("x", "tags"), ("2", "c;d")),
        ('x,note\n1,"a; b; c"\n2,"c; d; e"\n', ("x", "note"), ("2", "c; d; e")),
        ("x,|y|\n1,2\n", ("x", "|y|"), ("1", "2")),
        ("name, first\tx\nLi, Bo\t1,5\n", ("name, first", "x"), ("Li, Bo", "1,5")),
    ],
)
def test_a_separator_inside_cells_is_not_the_tables(text, header, last):
    table = parse_table(text, "t")
    assert (table.header, table.rows[-1]) == (header, last)


def test_short_rows_are_padded_and_quoted_line_breaks_are_counted():
    table = parse_table('name,x,y\n"two\nlines",1\nBo\nCy,2,3\n', "t")
    assert table.rows == [("two\nlines", "1", ""), ("Bo", "", ""), ("Cy", "2", "3")]
    assert table.lines == [2, 4, 5]


def test_control_characters_become_spaces():
    rows = parse_table('x;y\n"a\0b";1,5\nc\x1b[2J\x9bd;2\n', "t").rows
    assert rows == [("a b", "1,5"), ("c [2J d", "2")]
    assert to_csv([["a\x1b]0;b\a"]]) == "a ]0;b \n"


def test_one_column():
    assert parse_table("x\n1.5\n2.5\n", "t").rows == [("1.5",), ("2.5",)]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (" \n\n", "is empty"),
        ("x,y\n1,2\n3,4,5\n6,7\n", "line 3: 3 cells, but the header names 2"),
        ("x,y\n1,5,2,5\n3,5,4,5\n", "line 2: 4 cells, but the header names 2"),
        ('x,y\n1,2\n"3,4\n' + "5,6\n" * 50_000, "line 3: .* quote left open"),
        ('x,y\n1,a\n2,"b\n3,a\n4,b', "line 3: a quote is left open"),
    ],
    ids=["empty", "long row", "unquoted decimal commas", "open quote", "short open quote"],
)
def test_unusable_tables_are_explained(text, message):
    with pytest.raises(InputError, match=message):
        parse_table(text, "t")


def test_size_limit(tmp_path):
    path = tmp_path / "table.csv"
    path.write_text("x,y\n" + "1,2\n" * 10)
    with pytest.raises(InputError, match="limit of 20"):
        read_table(path, limit=20)


def test_formulas_stay_text_and_numbers_stay_numbers():
    rows = [["=1+1", "@SUM(A1)", "-2+3", "+cmd"], ["-1.5", -2.5, "a,b", "1e-3"]]
    assert to_csv(rows) == "'=1+1,'@SUM(A1),'-2+3,'+cmd\n-1.5,-2.5,\"a,b\",1e-3\n"


def test_a_workbook_is_read_from_its_first_visible_table(tmp_path):
    book = openpyxl.Workbook()
    hidden, sheet, later = (book.create_sheet() for _ in range(3))
    book.active.append(["A cover"])
    for row in ["key", "value"], [1, 2]:
        hidden.append(row)
        later.append(row)
    hidden.sheet_state = "hidden"
    for row in (
        ["Marks"],
        [],
        [None, "name", "x", "when"],
        [None, " 李明\n", 0.1 + 0.2, datetime.datetime(2026, 3, 1)],
        [None, "Bo", 20260001],
    ):
        sheet.append(row)
    book.save(tmp_path / "t.xlsx")
    table = read_table(tmp_path / "t.xlsx")
    assert (table.header, table.lines) == (("name", "x", "when"), [4, 5])
    assert table.rows == [("李明", "0.3", "2026-03-01"), ("Bo", "20260001", "")]


def test_unusable_workbooks_are_explained(tmp_path):
    (path := tmp_path / "t.xls").write_bytes(bytes.fromhex("d0cf11e0a1b11ae1") + bytes(600))
    with pytest.raises(InputError, match=r"Save it as \.xlsx"):
        read_table(path)
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("content.xml", " " * 200_000)
    with pytest.raises(InputError, match=r"Save it as \.xlsx"):
        read_table(path)
    with pytest.raises(InputError, match="unpacks to more than 100,000"):
        read_table(path, limit=10_000)
    (book := openpyxl.Workbook()).save(path)
    with pytest.raises(InputError, match="is empty"):
        read_table(path)
    book.active["A100000"] = 1
    book.save(path)
    with pytest.raises(InputError, match="more than 10,000 cells"):
        read_table(path, limit=10_000)
