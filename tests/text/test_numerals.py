"""What 1,234 means."""

from decimal import Decimal

import pytest

from tinygrad221.errors import InputError
from tinygrad221.text.numerals import parse_number, reads_two_ways


@pytest.mark.parametrize(
    ("text", "decimal", "number"),
    [
        ("1,234", None, "1.234"), ("1,234", ",", "1.234"), ("1,234", ".", "1234"),
        ("1.234", ",", "1234"), ("−1,234,567.5", ".", "-1234567.5"), ("1.234,5", ",", "1234.5"),
        ("0,234", ".", "0.234"), ("1,23", ".", "1.23"), ("1234,567", ".", "1234.567"),
    ],
)  # fmt: skip
def test_a_mark_groups_thousands_only_where_the_other_is_decimal(text, decimal, number):
    assert parse_number(text, decimal) == Decimal(number)


@pytest.mark.parametrize(("text", "decimal"), [("1,234.5", None), ("1,23.5", "."), ("1,2,3", ".")])
def test_marks_out_of_place_are_refused(text, decimal):
    with pytest.raises(InputError, match="not a number"):
        parse_number(text, decimal)


def test_only_one_group_of_three_reads_two_ways():
    assert all(map(reads_two_ways, ["1,234", " –999,000 ", "+12,345"]))
    assert not any(map(reads_two_ways, ["0,234", "1,2345", "1,234.5", "1,234,567", "1.234"]))
