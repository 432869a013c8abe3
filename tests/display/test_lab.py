import pytest

from cdfkd_lib.display.corrupted import RobustnessParameters
from cdfkd_lib.display.heat import HeatParameters
from cdfkd_lib.display.lab import open_lab
from cdfkd_lib.display.parameters import Parameters
from cdfkd_lib.display.sliders import SliderParameters
from cdfkd_lib.errors import InputError


@pytest.mark.parametrize(
    ("kind", "given", "message"),
    [
        (Parameters, {"alpha": -1}, "`alpha` must be a number of at least 0, not -1"),
        (Parameters, {"alpha": "high"}, "`alpha` must be a number"),
        (Parameters, {"preset": "fast"}, "preset 'fast'.*smoke, quick, standard, paper"),
        (Parameters, {"rows": "cdfkd, best"}, "row 'best'.*baseline_longer"),
        (Parameters, {"device": "tpu"}, "device 'tpu'.*auto, cpu"),
        (Parameters, {"data": "no/such/folder"}, "no/such/folder.*Valid choices: street"),
        (Parameters, {"seeds": "[]"}, "`seeds` is empty"),
        (Parameters, {"settings": "epochs=2"}, "`settings` must be a mapping"),
        (Parameters, {"sedes": 1}, "Did you mean 'seeds'"),
        (SliderParameters, {"photo": "absent.jpg"}, "'absent.jpg', which is no file"),
        (HeatParameters, {"runs": "cdfdk"}, "Did you mean 'cdfkd'"),
        (HeatParameters, {"layer": "p3"}, "layer 'p3'.*c2, c3"),
        (HeatParameters, {"explained_class": "cat"}, "Did you mean 'car'"),
        (RobustnessParameters, {"domain": "night"}, "domain 'night'.*night_clear"),
        (RobustnessParameters, {"photos": "absent"}, "no folder with an image"),
    ],
)
def test_bad_input_is_named_with_its_choices_and_nothing_trains(kind, given, message, workspace):
    with pytest.raises(InputError, match=message):
        open_lab("04", kind, **given)
    assert not (workspace / "runs").exists()


def test_the_footer_says_which_of_several_seeds_a_picture_shows():
    assert open_lab("04", seeds=3).origin.endswith("preset quick, seed 3.")
    assert open_lab("04", seeds=[7, 3]).origin.endswith(
        "seeds 3, 7.\nScores are their mean; a picture of one run shows seed 3."
    )


def test_spelling_changes_neither_the_runs_nor_the_folder_and_a_value_changes_both():
    one = open_lab("04", alpha=1, seeds="[1, 0]", rows="cdfkd,baseline", settings="{lr: 1e-4}")
    same = open_lab(
        "04", alpha="1.0", seeds=[0, 1], rows=["baseline", "cdfkd"], settings={"lr": 0.0001}
    )
    other = open_lab(
        "04", alpha=2, seeds=[0, 1], rows=["baseline", "cdfkd"], settings={"lr": 0.0001}
    )
    assert (one.rows, one.out_dir) == (same.rows, same.out_dir)
    assert one.rows != other.rows and one.out_dir != other.out_dir
