import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from safe_source_env import load_field

FIELD = [[1.234, 2, 1e-7], [4, np.nan, 6.5]]
LOG = pd.DataFrame({"lat": [51] * 3 + [50] * 3, "lon": [7, 8, 9] * 2, "dose": np.ravel(FIELD)})
FORMS = {
    "grid": pd.DataFrame(FIELD),
    "log": LOG,
    "nullable": LOG.convert_dtypes(),
    "text": LOG.astype(str),
    "indexed": LOG.set_index(["lat", "lon"]),
    "pivoted": LOG.pivot(index="lat", columns="lon", values="dose"),
    "with other columns": LOG.assign(when=pd.Timestamp("2024-05-01 12:00"), day="31.01.2024", unit="cpm"),
    "shuffled": LOG.iloc[[4, 1, 0, 5, 3, 2]],
}


@pytest.mark.parametrize("form", FORMS)
def test_a_dataframe_in_any_form(form):
    assert_array_equal(load_field(FORMS[form]), FIELD)


def test_a_decimal_mark_is_for_text_only():
    assert_array_equal(
        load_field(pd.DataFrame([[1.234, "2,5"], [3.0, "1.000"]]), decimal=","), [[1.234, 2.5], [3, 1000]]
    )


@pytest.mark.parametrize(
    ("frame", "message"),
    [
        (LOG[LOG.dose > 99], "it is empty"),
        (LOG.assign(lon=LOG.lon.where(LOG.index != 3)).iloc[2:], "row 3 lacks its x or y"),
        (FORMS["pivoted"].rename_axis(columns=None), "'lat' say that the first row is not northmost"),
        (pd.DataFrame(LOG.to_numpy()), 'layout="grid" or layout="points"'),
    ],
)
def test_doubtful_dataframes_are_refused_with_the_cause(frame, message):
    with pytest.raises(ValueError, match=f"the DataFrame: .*{message}"):
        load_field(frame)


def test_workbooks_with_titles_margins_and_several_sheets(tmp_path):
    with pd.ExcelWriter(path := tmp_path / "survey.xlsx") as book:
        FORMS["grid"].to_excel(book, sheet_name="Bare", header=False, index=False)
        FORMS["grid"].to_excel(book, sheet_name="Labelled")
        for name, frame, header in ("Map", FORMS["grid"], False), ("Log", LOG, True):
            frame.to_excel(book, sheet_name=name, header=header, index=False, startrow=3, startcol=2)
            book.sheets[name]["A1"] = "Lake survey"
        book.book.create_sheet("Empty")
    with pytest.raises(ValueError, match="4 sheets; pass sheet="):
        load_field(path)
    for sheet in "Bare", "Labelled", "Map", "Log", 4:
        assert_array_equal(load_field(path, sheet=sheet), FIELD)


def test_a_sheet_of_notes_is_passed_over(tmp_path):
    with pd.ExcelWriter(tmp_path / "survey.xlsx") as book:
        pd.DataFrame({"Surveyed by": ["Year"], "the harbour office": [2024]}).to_excel(
            book, sheet_name="Notes", index=False
        )
        LOG.to_excel(book, sheet_name="Log", index=False)
    assert_array_equal(load_field(tmp_path / "survey.xlsx"), FIELD)
