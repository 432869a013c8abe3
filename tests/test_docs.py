import pytest

from docs import tables

HEADER = "method,domain,class,metric,value,low,high,seed,run\n"


def test_the_results_page_holds_the_committed_figures():
    text = tables.PAGE.read_text(encoding="utf-8")
    assert tables.with_tables(text) == text, "Run `make docs`."


@pytest.mark.parametrize(
    ("marker", "lines"),
    [
        ("means", ["method | fog", "--- | ---", "cdfkd | 2.5 (1.0 to 4.0)"]),
        (
            "scores cdfkd_a0.5_b1.5",
            ["method | seed | fog", "--- | --- | ---", "cdfkd_a0.5_b1.5 | 1 | 9.0 [8.0, 10.0]"],
        ),
        (
            "gains",
            [
                "method | over | seed | fog",
                "--- | --- | --- | ---",
                "cdfkd | corrupt_down | 0 | -1.0 [-2.0, +0.0]",
                "cdfkd | corrupt_down | 1 | +2.0 [+1.0, +3.0]",
            ],
        ),
    ],
)
def test_a_table_is_replaced_by_the_figures_of_its_seeds(tmp_path, monkeypatch, marker, lines):
    monkeypatch.setattr(tables, "PAGE", tmp_path / "results.md")
    (tmp_path / "results").mkdir()
    (tmp_path / "results" / "own.csv").write_text(
        HEADER + "cdfkd,fog,all,mAP50,1,0,2,0,a\n"
        "cdfkd,fog,car,mAP50,7,6,8,0,a\n"
        "cdfkd,fog,all,mAP50,1,0,2,all,a\n"
        "cdfkd,fog,all,mAP50,4,3,5,1,b\n"
        "cdfkd,fog,all,mAP50_gain_over_corrupt_down,-1,-2,0,0,a\n"
        "cdfkd,fog,all,mAP50_gain_over_corrupt_down,2,1,3,1,b\n"
        "cdfkd_a0.5_b1.5,fog,all,mAP50,9,8,10,1,c\n"
    )
    table = "".join(f"| {line} |\n" for line in lines)
    assert tables.with_tables(f"<!-- own {marker} -->\n| stale |\n\nText.") == (
        f"<!-- own {marker} -->\n{table}\nText."
    )
