import csv
import io
from datetime import date, datetime

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from croptally.core.errors import InputError, LimitError
from croptally.tables import sheets


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("sheets") / "rows.csv"

    def read(text):
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return sheets.read_sheet(path, ["video"])

    return read


def column(cells, separator=";"):
    return "".join(f'v{separator}"{cell}"\n' for cell in cells).join([f"video{separator}x\n", ""])


@pytest.mark.parametrize(
    "text",
    [
        "video,row,kg\na b,1,2.5\nc,2,3\n",
        "```csv\nvideo,row,kg\n-,-,-\na b,1,2.5\nc,2,3\n```\n",
        "\ufeffsep=;\r\nA, B;;\r\nVideo:;all;\r\n;;\r\nVIDEO;Row;KG\r\na b;1;2,5\r\nc;2;3\r\n",
        ",Video , row,kg,\n0, a\u00a0b,1.0,2.5 kg,\n\n1,c,2.0,3.0,\n,Total,,5.5,\n",
        "video\trow\tkg\ra b\t1\t2,5\rvideo\trow\tkg\rc\t2\t3\rWeighed by Ana\r",
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(read, text):
    sheet = read(text)
    assert (sheet.texts("video"), sheet.texts("row")) == (("a b", "c"), ("1", "2"))
    assert sheet.numbers("kg", unit="kg") == [2.5, 3]


@given(
    st.lists(st.integers(0, 10**9), min_size=1, max_size=5),
    st.sampled_from(",;\t"),
    st.sampled_from([("", "."), ("", ","), (",", "."), (".", ","), ("\u202f", ","), ("'", ".")]),
)
def test_numbers_come_back_from_any_locale(read, cents, separator, marks):
    local = str.maketrans(dict(zip(",.", marks, strict=True)))
    rows = [("v", f"{each / 100:,.2f}".translate(local)) for each in cents]
    csv.writer(text := io.StringIO(), delimiter=separator).writerows([("video", "x"), *rows])
    assert read(text.getvalue()).numbers("x") == [each / 100 for each in cents]


@pytest.mark.parametrize(
    ("cells", "separator", "whole", "numbers"),
    [
        (["1,234", "7"], ",", True, [1234, 7]),
        (["1.234", "7"], ";", True, [1234, 7]),
        (["1,234", "0,5"], ",", False, [1.234, 0.5]),
        (["1,234", "2.5"], ",", False, [1234, 2.5]),
        (["1.234", "", "n/a"], ",", False, [1.234, None, None]),
    ],
)
def test_the_column_tells_thousands_from_decimals(read, cells, separator, whole, numbers):
    assert read(column(cells, separator)).numbers("x", whole) == numbers


@pytest.mark.parametrize("cell", ["1.234", "-3", "inf", "#DIV/0!", "12-15", "1,2,3", "1e99"])
def test_a_doubtful_number_is_refused_with_its_line(read, cell):
    with pytest.raises(InputError, match="line 3"):
        read(column(["7", cell])).numbers("x")


@pytest.mark.parametrize(
    "cells",
    [
        ["2026-06-01", "2026/6/25 14:30"],
        ["1/6/2026", "25/06/26"],
        ["6/1/2026", "6/25/2026 2:30 PM"],
        ["01.06.2026", "20260625"],
        ["1st June 2026", "Jun 25, 2026"],
        ["2026年6月1日", "25-Jun-26"],
    ],
)
def test_dates_are_read_as_their_column_shows(read, cells):
    assert read(column(cells)).dates("x") == [date(2026, 6, 1), date(2026, 6, 25)]


@pytest.mark.parametrize(
    "cell", ["01/02/2026", "46174", "261112", "Monday", "June 2026", "1 June 9:30"]
)
def test_a_doubtful_date_is_refused_with_its_line(read, cell):
    with pytest.raises(InputError, match="line 2"):
        read(column([cell])).dates("x")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "no heading row"),
        ("video,kg\na,2,5\n", "line 2: more cells than headings"),
        ("video,kg,KG\n", "two columns"),
        ("video," + ",".join(map(str, range(200))), "200 columns"),
    ],
)
def test_a_faulty_table_is_refused(read, text, cause):
    with pytest.raises((InputError, LimitError), match=cause):
        read(text)


def test_a_huge_table_is_refused(read, monkeypatch):
    monkeypatch.setattr(sheets, "MAX_SHEET_BYTES", 5)
    with pytest.raises(LimitError):
        read("video,kg\n")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("name", ["é", "Gewächshaus Süd", "Niño’s – 2°", "Øst ÅÄÖ", "Ã"])
def test_each_of_excels_encodings_is_read(read, encoding, name):
    assert read(f"video;kg\r\n{name};1\r\n".encode(encoding)).texts("video") == (name,)


@given(st.text(st.characters(categories=["Lu", "Ll", "Lo"]), min_size=1, max_size=9))
def test_utf_8_is_never_taken_for_another_encoding(read, name):
    assert read(f"video;x\nv;{name}\n").columns["x"] == (name,)


def test_a_workbook_keeps_its_numbers_and_dates(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Read me", "first"])
    tab = book.create_sheet("Week 23")
    for row in ["June"], [], ["Video", "n", "Day", "°C"], [7, 1.234, datetime(2026, 2, 1), -1.5]:
        tab.append(row)
    tab["XFD9"] = "a stray note"
    book.save(path := tmp_path / "rows.xlsx")
    sheet = sheets.read_sheet(path, ["video"])
    assert (sheet.lines, sheet.texts("video"), sheet.dates("day")) == (
        (4,),
        ("7",),
        [date(2026, 2, 1)],
    )
    assert (sheet.numbers("n", whole=True), sheet.numbers("c", signed=True)) == ([1.234], [-1.5])
    book.copy_worksheet(tab)
    book.save(path)
    with pytest.raises(InputError, match="Week 23 and Week 23 Copy both fit"):
        sheets.read_sheet(path, ["video"])
    path.write_text("video,n")
    with pytest.raises(InputError, match="not an Excel workbook"):
        sheets.read_sheet(path, ["video"])
