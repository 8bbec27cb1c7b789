import bz2
import gzip
import io
import lzma
import re
import subprocess
import sys

import numpy as np
import pytest

from svmqp.errors import InputError
from svmqp.io.reading import load

BODY = "1.5,-2,yes\n0.25,3,no\n4,10,yes\n-0.1,7,no\n"
CLEAN = "a,b,kind\n" + BODY
X = [[1.5, -2], [0.25, 3], [4, 10], [-0.1, 7]]
Y = ["yes", "no", "yes", "no"]

RESAVED = {
    "as it is": lambda text: text,
    "semicolons": lambda text: text.replace(",", ";"),
    "tabs": lambda text: text.replace(",", "\t"),
    "pipes": lambda text: text.replace(",", "|"),
    "spaces": lambda text: text.replace(",", " "),
    "aligned": lambda text: "  " + text.replace(",", "    ").replace("\n", " \n "),
    "aligned, then a tab": lambda text: re.sub(",(?=[ykn])", "\t", text).replace(",", "   "),
    "space after comma": lambda text: text.replace(",", ", "),
    "tab after comma": lambda text: text.replace(",", ",\t"),
    "decimal commas": lambda text: text.replace(",", ";").replace(".", ","),
    "decimal commas, tabs": lambda text: text.replace(",", "\t").replace(".", ","),
    "decimal commas, spaces": lambda text: text.replace(",", " ").replace(".", ","),
    "decimal commas, quoted": lambda text: re.sub(r"(-?\d+)\.(\d+)", r'"\1,\2"', text),
    "quoted": lambda text: re.sub(r"[^,\n]+", r'"\g<0>"', text),
    "quoted after space": lambda text: re.sub(r"[^,\n]+", r' "\g<0>"', text),
    "CRLF": lambda text: text.replace("\n", "\r\n"),
    "CR": lambda text: text.replace("\n", "\r"),
    "BOM": lambda text: "\ufeff" + text,
    "no last line end": lambda text: text.rstrip(),
    "blank lines": lambda text: "\n" + text.replace("\n", "\n\n"),
    "lines of spaces": lambda text: text.replace("\n", "\n  \n"),
    "rows of separators": lambda text: text.replace("\n", "\n,,\n"),
    "trailing separator": lambda text: text.replace("\n", ",\n"),
    "leading separator": lambda text: re.sub(r"(?m)^(?=.)", ",", text),
    "title": lambda text: "Trial results\n\n" + text,
    "padded title": lambda text: "Trial results,,\n,,\n" + text,
    "comments": lambda text: "# made on Monday, 2024\n# by hand\n" + text,
    "sep line": lambda text: "sep=;\n" + text.replace(",", ";"),
    "typeset minus": lambda text: text.replace("-", "−"),
    "exponents": lambda text: text.replace("0.25", "2.5E-01").replace("10", "+1e1"),
    "gzip": lambda text: gzip.compress(text.encode()),
    "bzip2": lambda text: bz2.compress(text.encode()),
    "xz": lambda text: lzma.compress(text.encode()),
}


@pytest.mark.parametrize("change", RESAVED)
@pytest.mark.parametrize(("text", "names"), [(CLEAN, ("a", "b")), (BODY, None)], ids=["head", "no"])
def test_a_resaved_file_gives_the_clean_result(save, change, text, names):
    data = load(save(RESAVED[change](text)))
    assert (data.X.tolist(), data.y.tolist(), data.feature_names) == (X, Y, names)
    assert data.X.dtype == np.float64
    assert data.X.flags.c_contiguous


@pytest.mark.parametrize("separator", [",", "  "], ids=["regular", "irregular"])
def test_numbers_are_correctly_rounded(save, separator):
    rng = np.random.default_rng(0)
    cells = ["0.1", "9007199254740993", "2.2250738585072011e-308", "4.9e-324", "1e23"]
    cells += [f"{rng.integers(10**18)}.{rng.integers(10**9)}e{k}" for k in range(-320, 280)]
    text = "".join(f"{cell}{separator}{k % 2}\n" for k, cell in enumerate(cells))
    assert load(save(text)).X[:, 0].tolist() == [float(cell) for cell in cells]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no rows of data"),
        ("a,b,kind\n", "no rows of data"),
        (CLEAN + "1,2\n", "line 6 starts with '1' and has 2 cells"),
        (CLEAN + "1,2,3,no\n", "line 6 .* has 4 cells"),
        (CLEAN + "\n1,oops,no\n", "line 7, column 'b' is 'oops', which is not a number"),
        (CLEAN + "1,,no\n", "line 6, column 'b' is missing.*--drop-missing"),
        (CLEAN + "NA,NA,NA\n", "line 6, column 'a' is missing"),
        (CLEAN + "1,1e999,no\n", "line 6, column 'b' is infinite"),
        (CLEAN + '1,2,"no\n3,4,yes\n', "line 6 opens a quote"),
        (CLEAN + '1,2,"no\n3,4,"yes\n5,6,no\n', "line 6 opens a quote"),
        (CLEAN + "Total,18,\n", "line 6 looks like a row of totals"),
        (CLEAN + CLEAN, "line 1 could be a header or data|line 6, column"),
        ("a,b,kind\ncm,kg,\n" + BODY, "so could line 2, which starts with 'cm'.*units"),
        ("a,b,kind\ncm,,\n" + BODY, "line 2, column 'a' is 'cm'.*units"),
        ("Iris data set\n\n" + CLEAN.replace(",", " "), "so could line 3.*--skip 2"),
        ("Saved:,today,\nRows:,4,\n" + CLEAN, "so could line 3.*--skip 2"),
        ("My,own,words\nc,s,k\n" + "red,big,y\nblue,big,n\n" * 2, "so could line 2"),
        ("7\n" + BODY, "line 1 has 1 value"),
        ("1,2,3,no\n" + BODY, "line 1 has 4 values"),
        ("0,1,2,3,4\n" + "2,1,2,3,3\n1,3,4,5,4\n", "line 1 could be a header or data"),
        ("oops,2,yes\n" + BODY, "line 1 could be a header or data"),
        ("oops,yes\n1,no\n2,yes\n3,no\n", "line 1 could be a header or data"),
        ("400,410,kind\n" + BODY, "line 1 could be a header or data"),
        ("2019,2020,2021\n" + "5,6,0\n7,8,1\n" * 2, "line 1 could be a header or data"),
        ("0,1,2\n" + "5,6,1\n7,8,2\n" * 2, "line 1 could be a header or data"),
        ("a,kind\n1,5,yes\n2,5,no\n3,5,no\n", "line 1 has 2 values, but line 2 has 3"),
        ("a;kind\n1.234;yes\n950;no\n", "'1.234' could have a decimal point"),
        ('a,kind\n"1,234",yes\n950,no\n', "'1,234', which is not a plain.*--decimal"),
        ("a;b;kind\n0.5;1,5;yes\n0.7;2,5;no\n", "column 'b' is '1,5'"),
        ("a;b,c\nd;e,f\ng;h,i\n", "semicolon or by a comma"),
        ("a,kind\n5 kg,yes\n7 kg,no\n", "'5 kg', which is not a number"),
        ("a,kind\n$5,yes\n$7,no\n", r"'\$5', which is not a number"),
        ("a,kind\n2024-01-05,yes\n2024-02-07,no\n", "'2024-01-05', which is not a number"),
        ("1\n2\n3\n", "No column .* is left as a feature"),
        ('[{"a": 1}]', "looks like JSON"),
        (b"a,kind\n1,n\xe9e\n2,no\n", "not UTF-8.*--encoding"),
        (CLEAN.encode("utf-16"), "not UTF-8.*utf-16"),
        (gzip.compress(CLEAN.encode())[:-9], "as gzip"),
    ],
    ids=lambda value: repr(value)[-28:] if isinstance(value, str) else "bytes",
)
def test_a_wrong_or_ambiguous_file_gets_its_cause(save, text, message):
    with pytest.raises(InputError, match=message):
        load(save(text))


@pytest.mark.parametrize(
    ("text", "options", "column"),
    [
        ("400,kind\n1,a\n2,b\n", {"header": True}, [1, 2]),
        ("0,1\n2,0\n", {"header": False}, [0, 2]),
        ("a;kind\n1.234;a\n950;b\n", {"decimal": "point"}, [1.234, 950]),
        ("a;kind\n1.234;a\n1 950,5;b\n", {"decimal": ","}, [1234, 1950.5]),
        ('a,kind\n"1,234.5",a\n950,b\n', {"decimal": "."}, [1234.5, 950]),
        ("1:a\n2:b\n", {"separator": ":"}, [1, 2]),
        ("2024,7\n3,a\n4,b\n", {"skip": 1}, [3, 4]),
        (b"a,kind\n1,n\xe9e\n2,b\n", {"encoding": "cp1252"}, [1, 2]),
        ("a\tkind\n1\ta\n2\tb\n".encode("utf-16"), {"encoding": "utf-16"}, [1, 2]),
    ],
)
def test_an_option_settles_the_doubt(save, text, options, column):
    assert load(save(text), **options).X[:, 0].tolist() == column


@pytest.mark.parametrize(
    "options",
    [{"separator": "ab"}, {"decimal": ";"}, {"skip": -1}, {"encoding": "none"}, {"sheet": "a"}],
)
def test_a_bad_option_is_named(save, options):
    with pytest.raises(InputError, match=f"--{next(iter(options))}"):
        load(save(CLEAN), **options)


def test_a_short_header_does_not_cost_the_first_row(save):
    with pytest.raises(InputError, match="line 1 has 2 values"):
        load(save("b,kind\n" + BODY), header=True)


@pytest.mark.parametrize(
    ("text", "column"),
    [
        ("1,5;a;b;c\n2,5;a;b;d\n", [1.5, 2.5]),
        ("1\tsize 10 or 20\ta\n2\tsize 30 or 40\tb\n", [1, 2]),
        ("1,size 10 20 m,a\n2,size 30 40 m,b\n", [1, 2]),
        ("1,red;blue,a\n2,red;green,b\n", [1, 2]),
    ],
)
def test_a_mark_inside_cells_is_not_the_separator(save, text, column):
    assert load(save(text), header=False).X[:, 0].tolist() == column


def test_a_long_row_of_column_numbers_is_a_header(save):
    data = load(save("1,2,3,4,5\n" + "9,8,7,6,0\n5,4,3,2,1\n"))
    assert data.X.shape == (2, 4)
    assert "numbers of line 1 as the header" in data.summary()


def test_a_row_that_counts_but_has_a_common_label_is_data(save):
    assert len(load(save("1,2,3,4,5,yes\n9,8,7,6,0,no\n5,4,3,2,1,yes\n")).y) == 3


@pytest.mark.parametrize("title", ["2024", "Trial 7, Monday, final, checked", "Rows:,4"])
def test_any_line_of_another_length_above_a_header_is_a_title(save, title):
    data = load(save(f"{title}\n{CLEAN}"))
    assert data.X.tolist() == X
    assert "Skipped line 1" in data.summary()


def test_a_table_of_words_has_a_header_if_its_first_row_never_recurs(save):
    body = "red,big,yes\nblue,big,no\nred,small,yes\n"
    assert load(save("colour,size,kind\n" + body)).X.tolist() == load(save(body)).X.tolist()


def test_line_numbers_count_titles_blanks_and_quoted_line_breaks(save):
    text = 'Title\n\na,note,kind\n1,"two\nlines",yes\n\n2,b,no\n3,b,no\nx,b,no\n'
    with pytest.raises(InputError, match="line 9, column 'a'"):
        load(save(text))


@pytest.mark.parametrize(
    ("late", "message"),
    [("x;0", "line 1,002, column 'a' is 'x'"), ("1.234;0", "could have a decimal point")],
)
def test_trouble_far_below_the_sample_is_found(save, late, message):
    with pytest.raises(InputError, match=message):
        load(save("a;kind\n" + "5;0\n6;1\n" * 500 + late))


def test_a_decimal_comma_far_below_the_sample_is_found(save):
    assert load(save("a;kind\n" + "5;0\n6;1\n" * 500 + "0,5;0")).X[-1, 0] == 0.5


def test_rows_stay_in_order_across_blocks(save):
    n = 150_000
    data = load(save("a,b,kind\n" + "".join(f"{k},{-k},{k % 3 // 2}\n" for k in range(n))))
    assert np.array_equal(data.X, np.outer(np.arange(n), [1, -1]))
    assert np.array_equal(data.y, np.arange(n) % 3 // 2)


@pytest.mark.parametrize("content", [CLEAN.encode(), gzip.compress(CLEAN.encode(), mtime=0)])
def test_a_dash_reads_standard_input(monkeypatch, content):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(content)))
    data = load("-")
    assert (data.X.tolist(), data.source) == (X, "standard input")


@pytest.mark.parametrize("name", ["absent.csv", "."])
def test_a_path_that_is_no_file_is_bad_input(tmp_path, name):
    with pytest.raises(InputError, match="Cannot open"):
        load(tmp_path / name)


def test_reading_csv_imports_no_other_heavy_library(save):
    code = (
        "import sys, svmqp.io.reading as r; r.load(sys.argv[1], standardize=True).summary();"
        "print(*{'pandas', 'openpyxl', 'sklearn', 'numba', 'cvxpy'} & set(sys.modules))"
    )
    path = save("a;b;kind\n1;red;yes\n2;blue;no\n")
    assert not subprocess.check_output([sys.executable, "-c", code, path], text=True).strip()
