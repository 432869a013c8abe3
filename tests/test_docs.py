from docs import tables

HEADER = "method,domain,class,metric,value,low,high,seed,run\n"


def test_the_results_page_holds_the_committed_figures():
    text = tables.PAGE.read_text(encoding="utf-8")
    assert tables.with_tables(text) == text, "Run `make docs`."


def test_a_table_is_replaced_by_the_mean_over_seeds_and_classes(tmp_path, monkeypatch):
    monkeypatch.setattr(tables, "PAGE", tmp_path / "results.md")
    (tmp_path / "results").mkdir()
    (tmp_path / "results" / "own.csv").write_text(
        HEADER + "cdfkd,fog,all,mAP50,1,0,2,0,a\n"
        "cdfkd,fog,car,mAP50,7,6,8,all,a+b\n"
        "cdfkd,fog,all,mAP50,2.04,1,3,all,a+b\n"
    )
    assert tables.with_tables("<!-- own scores -->\n| stale |\n\nText.") == (
        "<!-- own scores -->\n| method | fog |\n| --- | --- |\n| cdfkd | 2.0 [1.0, 3.0] |\n\nText."
    )
