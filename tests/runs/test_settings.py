import pytest
from hypothesis import given
from hypothesis import strategies as st

from cdfkd_lib.detection.config import Method
from cdfkd_lib.detection.presets import choose_preset
from cdfkd_lib.errors import InputError
from cdfkd_lib.fingerprint import digest
from cdfkd_lib.runs.store import changed_settings


@given(st.integers(0, 10**6))
def test_every_spelling_of_a_number_names_one_run(number):
    spellings = [number, float(number), str(number), f" {number}.0 ", f"{number}e0"]
    assert len({digest(changed_settings(Method(alpha=alpha))) for alpha in spellings}) == 1


def test_text_from_papermill_is_converted():
    given = {"lr": "1e-4", "fpn_norm": "false", "crop": "[64, 96]", "weights": "None"}
    preset = choose_preset("quick", given | {"severities": 2, "corruptions": "fog, snow"})
    assert (preset.schedule.lr, preset.schedule.crop) == (1e-4, (64, 96))
    assert (preset.architecture.fpn_norm, preset.architecture.weights) == (False, None)
    assert (preset.method.severities, preset.method.corruptions) == ((2,), ("fog", "snow"))


@pytest.mark.parametrize("alpha", [-1, "one", "1,5", float("nan"), "inf", True, None, [1]])
def test_a_bad_alpha_is_named(alpha):
    with pytest.raises(InputError, match="`alpha` must be a number of at least 0"):
        Method(alpha=alpha)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"epocs": 2}, "Did you mean 'epochs'"),
        ({"epochs": 1.5}, "`epochs` must be a whole number"),
        ({"optimizer": "adam"}, "one of sgd, adamw"),
        ({"crop": [64]}, "a list of 2"),
        ({"corruptions": ["mist"]}, "Unknown corruption 'mist'"),
        ({"severities": [6]}, "one of 1, 2, 3, 4, 5"),
        ({"backbone": "vgg16"}, "resnet18, resnet34"),
        ({"weights": "absent.pt"}, "'absent.pt', which is no file"),
    ],
)
def test_a_bad_setting_is_named_with_its_choices(settings, message):
    with pytest.raises(InputError, match=message):
        choose_preset("quick", settings)
