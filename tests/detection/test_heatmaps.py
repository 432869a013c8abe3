import copy
import gc

import numpy as np
import pytest
import torch
from pytorch_grad_cam.utils.svd_on_activations import get_2d_projection
from torch.nn.functional import interpolate

from cdfkd_lib.detection.focus import box_shares
from cdfkd_lib.detection.heatmaps import CAMS, LAYERS, Explainer
from cdfkd_lib.detection.model import Batch, Found
from cdfkd_lib.detection.rows import make_experiment
from cdfkd_lib.detection.step import new_detector
from cdfkd_lib.detection.views import whole_view

GRADIENT_CAMS = [name for name in CAMS if name != "eigencam"]


def region(*box, label=2):
    boxes = torch.tensor([box], dtype=torch.float32)
    return Found(boxes, torch.ones(1), torch.tensor([label]), boxes)


LEFT, RIGHT = region(10, 20, 70, 80), region(120, 20, 180, 80)


@pytest.fixture(scope="module")
def model(smoke, street):
    return new_detector(make_experiment(smoke, "baseline"), street)


@pytest.fixture(scope="module")
def pixels(street):
    return whole_view(street.test.images[0], 96)[0]


@pytest.mark.parametrize("cam", GRADIENT_CAMS)
def test_the_box_the_class_and_the_weights_each_change_the_map(model, pixels, cam, smoke, street):
    explainer = Explainer(model, pixels)
    randomised = new_detector(make_experiment(smoke, "baseline", seed=1), street)
    heat = explainer.heat(LEFT, "c3", cam)
    assert heat.shape == (96, 192) and (heat.min(), heat.max()) == (0, 1)
    for other in (
        explainer.heat(RIGHT, "c3", cam),
        explainer.heat(region(10, 20, 70, 80, label=4), "c3", cam),
        Explainer(randomised, pixels).heat(LEFT, "c3", cam),
    ):
        assert np.abs(other - heat).max() > 0.2


def test_the_default_map_lies_on_its_own_box(model, pixels):
    explainer = Explainer(model, pixels)
    left, right = (explainer.heat(chosen).sum(axis=0) for chosen in (LEFT, RIGHT))
    assert left[:96].sum() > 0.8 * left.sum() and right[96:].sum() > 0.8 * right.sum()


def test_gradcam_is_its_formula(model, pixels, float32):
    model = copy.deepcopy(model).eval()
    stages = model.stages(Batch.unlabelled(pixels))
    logits, _ = model.box_head(model.pyramid(stages), LEFT.proposals, torch.tensor([0]))
    (gradient,) = torch.autograd.grad(logits.softmax(dim=1)[0, 3].logit(), stages[1])
    cam = (gradient.mean(dim=(2, 3), keepdim=True) * stages[1]).sum(dim=1, keepdim=True).relu()
    wanted = interpolate(cam.detach(), (96, 192), mode="bilinear")[0, 0]
    wanted = (wanted - wanted.min()) / (wanted.max() - wanted.min())
    np.testing.assert_allclose(
        Explainer(model, pixels).heat(LEFT, "c3", "gradcam"), wanted, atol=2e-3
    )


def test_eigencam_ignores_its_target_and_is_the_packages_up_to_its_sign(model, pixels):
    explainer = Explainer(model, pixels)
    left, right = (explainer.heat(chosen, "c3", "eigencam") for chosen in (LEFT, RIGHT))
    assert np.array_equal(left, right) and left.max() == 1

    maps = np.random.default_rng(0).gamma(1, size=(1, 5, 4, 6)).astype(np.float32)
    ours = CAMS["eigencam"][0].get_cam_image(None, None, None, None, maps)
    np.testing.assert_allclose(np.abs(ours), np.abs(get_2d_projection(maps)), atol=1e-4)


def test_no_detection_gives_no_heat(model, pixels):
    explainer = Explainer(model, pixels, min_score=1.1)
    assert not len(explainer.found.labels)
    assert not explainer.heat(explainer.found).any()


@pytest.mark.parametrize("frozen", [True, False])
def test_100_calls_hold_no_more_tensors_and_leave_the_model_as_it_was(model, pixels, frozen):
    def tensors():
        gc.collect()
        return sum(type(thing) in (torch.Tensor, torch.nn.Parameter) for thing in gc.get_objects())

    model = copy.deepcopy(model).freeze() if frozen else copy.deepcopy(model).train()
    weights = copy.deepcopy(model.state_dict())
    explainer = Explainer(model, pixels[:, :32, :64])
    with torch.no_grad():  # as a caller might have it
        first, held = explainer.heat(region(5, 5, 30, 30)), tensors()
        for call in range(100):
            explainer.heat(region(5, 5, 30, 30), LAYERS[call % 4], list(CAMS)[call % 5 % 4])
    assert tensors() == held
    assert np.array_equal(explainer.heat(region(5, 5, 30, 30)), first)
    assert all(torch.equal(tensor, weights[name]) for name, tensor in model.state_dict().items())
    assert all(p.grad is None and p.requires_grad != frozen for p in model.parameters())
    assert all(m.training != frozen and not m._forward_hooks for m in model.modules())


def test_box_shares_by_hand():
    heat = np.float32([[1, 1, 0, 0], [1, 0, 0, 1]])
    overlapping = np.float32([[0, 0, 2, 1], [0, 0, 1, 2]])  # three cells
    assert box_shares(heat, overlapping) == (3 / 4, 3 / 8, True)
    assert box_shares(0 * heat, overlapping) == (0, 0, False)
