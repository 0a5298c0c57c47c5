import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from thermo_pacs.batch.summary import cell


@given(st.text('=+-@;\t\r\n "a1'))
def test_no_text_becomes_a_formula_whichever_separator_a_spreadsheet_expects(text):
    written = cell(text)
    assert written.replace("'", "") == text
    for part in written.replace("\t", ";").replace("\n", ";").replace("\r", ";").split(";"):
        assert not part.lstrip(' "').startswith(("=", "+", "-", "@"))


def test_negative_numbers_stay_numbers():
    assert cell(np.float64(-0.25)) == "-0.250"
