import pandas as pd
import pytest

from scoring.errors import InputError
from scoring.reading.scores import read_input_table, read_scores


def saved(tmp_path, text):
    (tmp_path / "scores.csv").write_text(text)
    return tmp_path / "scores.csv"


@pytest.mark.parametrize(
    "text",
    [
        "patient_id,risk\na,0.007\nb,0.125\nc,0.5\n",
        "patient_id,risk\na,0.7\nb,12.5\nc,50\n",
        "Patient ID;Risk\na;0,7 %\nb;12,5%\nc;50%\n",
        "patient_id,Risk (%)\na,0.7%\nb,12.5%\nc,50%\n",
        "patient_id;risk\na;7E-03\nb;0.125\nc;.5\n",
        "patient_id,risk\na,0.007\nb,0.125\nb,0.125\nc,0.5\nd,\n",
    ],
)
def test_risks_as_fractions_or_percentages_are_the_same(tmp_path, text):
    assert read_scores(saved(tmp_path, text)).risk.tolist() == [0.007, 0.125, 0.5]


def test_small_percentages_are_told_by_their_header(tmp_path):
    assert read_scores(saved(tmp_path, "patient_id,risk %\na,0.5\nb,0.9\n")).risk.tolist() == [0.005, 0.009]


@pytest.mark.parametrize(
    ("last", "message"),
    [
        ("z,1.7,0", "row 22: risk is 1.7"),
        ("z,45,0", "row 22: risk is 45"),
        ("z,-0.1,0", "out of range.*row 22"),
        ("z,high,0", "not a number.*row 22"),
        ("z,0.1,2", "column outcome.*row 22"),
        ("p3,0.9,0", "row 22: this patient_id is on an earlier row"),
    ],
)
def test_one_impossible_row_stops_a_scores_file(tmp_path, last, message):
    text = "patient_id,risk,outcome\n" + "".join(f"p{i},0.1,0\n" for i in range(20)) + last
    with pytest.raises(InputError, match=message):
        read_scores(saved(tmp_path, text))


def test_other_columns_are_numbers_only_where_all_are(tmp_path):
    text = (
        "patient_id;risk;outcome;region;Cost;Ward;Code\n01;0,1;yes;NA;1.250;7;042\n1;0,2;;North;NA;7b;250\n"
    )
    scores = read_scores(saved(tmp_path, text))
    assert scores.iloc[0].tolist() == ["01", 0.1, 1, "NA", 1250, "7", "042"]
    assert scores.outcome.dtype == "Int8"
    assert pd.isna(scores.outcome[1])
    assert pd.isna(scores.Cost[1])


def test_an_input_table_names_its_outcome_and_may_repeat_patients(tmp_path):
    path = saved(tmp_path, "patient_id,Admitted,outcome,age\na,1,well,70\na,,ill,71\n")
    table = read_input_table(path, "admitted")
    assert list(table) == ["patient_id", "outcome", "outcome (input)", "age"]
    assert table.outcome.tolist() == [1, pd.NA]
    with pytest.raises(InputError, match="no column 'died'"):
        read_input_table(path, "died")


def test_a_bound_or_a_stray_word_leaves_a_column_of_numbers_as_numbers(tmp_path):
    ages = ["90+", "refused", *(20 + row % 60 for row in range(198))]
    rows = [f"p{row},{age},0{age},{row % 2}" for row, age in enumerate(ages)]
    (tmp_path / "table.csv").write_text("\n".join(["patient_id,age,code,admitted", *rows]))
    table = read_input_table(tmp_path / "table.csv", "admitted")
    assert table["age"].fillna(-1).tolist()[:3] == [90, -1, 20]
    assert table["code"][2] == "020"
