import io
import re

import pandas as pd
from hypothesis import given
from hypothesis import strategies as st
from nbconvert.filters import markdown2html_mistune

from cdfkd_lib.display.tables import Table, csv_text, verdict, with_interval

AWKWARD = st.text("ab_*`<>&|$[]()\\!#~ ", min_size=1, max_size=12).map(lambda text: f"x {text} y")


def cells_of(page):
    from bs4 import BeautifulSoup

    return [
        " ".join(cell.text.split()) for cell in BeautifulSoup(page, "html.parser")(["th", "td"])
    ]


@given(AWKWARD)
def test_a_name_stays_text_in_html_and_markdown(name):
    table = Table("t", "Title", pd.DataFrame({name: [name], "n": [1]}))
    wanted = [" ".join(name.split()), "n", " ".join(name.split()), "1"]
    assert cells_of(table._repr_html_()) == wanted
    assert cells_of(markdown2html_mistune(table.markdown())) == wanted


def test_a_table_without_rows_says_so_as_text():
    table = Table("t", "Title", pd.DataFrame(columns=["method"]), "Note.")
    assert str(table) == "Title\nNo rows.\nNote."


def test_a_name_stays_text_in_latex():
    latex = Table("t", "Title", pd.DataFrame({"a": [r"50% \input{x} & y_1"]})).latex()
    assert r"50\% \textbackslash{}input\{x\} \& y\_1 \\" in latex


def test_a_name_is_no_formula_in_csv_and_a_negative_number_stays_one():
    text = csv_text(pd.DataFrame({"class": ["=1+1", "car"], "value": [-1.23456, 2.0]}))
    assert pd.read_csv(io.StringIO(text)).to_numpy().tolist() == [["'=1+1", -1.2346], ["car", 2]]


def test_intervals():
    assert with_interval((21.26, 19.0, 24.14)) == "21.3 [19.0, 24.1]"
    assert with_interval((-0.01, -1, 1), signed=True) == "+0.0 [-1.0, +1.0]"
    assert with_interval((float("nan"),) * 3) == "-"
    assert with_interval((1.3, 0.04, 2.45), signed=True) == "+1.30 [+0.04, +2.45]"
    assert with_interval((1.3, 1e-15, 2.4), signed=True) == "+1.3 [+0.0, +2.4]"


@given(st.lists(st.floats(-0.2, 0.2), min_size=3, max_size=3).map(sorted))
def test_a_printed_interval_supports_its_verdict(numbers):
    low, value, high = numbers
    printed = re.findall(r"[-+][\d.]+", with_interval((value, low, high), signed=True))
    _, shown_low, shown_high = map(float, printed)
    read = "above" if shown_low > 0 else "below" if shown_high < 0 else "unclear"
    assert verdict((value, low, high), "above", "below", "unclear") == read
