from cdfkd_lib.runs.progress import progress_bar


def test_a_nested_bar_prints_no_cursor_movement(capsys):
    with progress_bar("Training", 1, "runs"), progress_bar("Encoding", 2, "crops") as inner:
        inner.update(2)
    printed = capsys.readouterr().out
    assert "2/2 crops" in printed
    assert "\x1b" not in printed
