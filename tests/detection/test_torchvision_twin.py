"""The detector does the same work as torchvision's: equal losses, gradients and detections."""

import copy

import numpy as np
import pytest
import timm
import torch
from hypothesis import given
from hypothesis import strategies as st
from safetensors.torch import save_file
from torchvision.models.detection._utils import BalancedPositiveNegativeSampler
from torchvision.ops import box_iou, roi_align

from benchmarks.twin import as_inputs, in_twins_terms, torchvision_twin
from cdfkd_lib.detection.config import Architecture
from cdfkd_lib.detection.model import Batch, Detector, anchors, examples
from cdfkd_lib.detection.model.backbone import Backbone
from cdfkd_lib.detection.model.pyramid import Pyramid

SMALL = {"fpn_channels": 16, "head_width": 32, "proposals": 60, "sampled_rois": 32}
ARCHITECTURES = {
    "as the paper's": {"backbone": "resnet50"},
    "as the short presets'": {
        "backbone": "resnet18",
        "fpn_norm": True,
        "finest_stride": 8,
        "anchors": "fitted",
        "roi_samples": 1,
    },
}


def random_resnet(name, path):
    """With BatchNorm that is far from the identity, so that a wrong fold shows."""
    torch.manual_seed(0)
    resnet = timm.create_model(name).eval()
    for norm in (m for m in resnet.modules() if isinstance(m, torch.nn.BatchNorm2d)):
        norm.weight.data.uniform_(0.4, 1.2), norm.running_var.uniform_(0.5, 2)
        norm.bias.data.normal_(0, 0.1), norm.running_mean.normal_(0, 0.1)
    save_file(resnet.state_dict(), path)
    return resnet


@pytest.fixture(scope="module", params=ARCHITECTURES)
def pair(request, tmp_path_factory):
    settings = SMALL | ARCHITECTURES[request.param]
    weights = tmp_path_factory.mktemp("weights") / "model.safetensors"
    random_resnet(settings["backbone"], weights)
    sizes = torch.linspace(10, 90, 20).numpy()
    ours = Detector(Architecture(weights=weights, **settings), classes=3, box_sizes=sizes)
    for parameter in ours.rpn.parameters():  # the default start gives near-ties among anchors
        parameter.data.normal_(0, 0.05)
    return ours, torchvision_twin(ours, short_side=120)


@pytest.fixture
def batch():
    generator = torch.Generator().manual_seed(1)
    images = [
        torch.randint(256, (3, 120, width), dtype=torch.uint8, generator=generator)
        for width in (190, 171, 150)
    ]
    own_boxes = [
        torch.tensor(
            [[10.3, 12.1, 50.6, 60.2], [100.4, 30.7, 188.1, 118.3], [60.2, 70.6, 71.1, 90.3]]
        ),
        torch.tensor([[0.7, 0.4, 170.2, 119.1]]),
        torch.zeros(0, 4),
    ]
    labels = [torch.tensor(own, dtype=torch.int64) for own in ([0, 2, 1], [1], [])]
    return Batch(images, own_boxes, labels)


@pytest.fixture
def same_draws(monkeypatch):
    """Both sides take every positive, and so many negatives that their order cannot matter."""
    monkeypatch.setattr(examples, "_draw", lambda available, *_: np.arange(available))
    monkeypatch.setattr(
        BalancedPositiveNegativeSampler,
        "__call__",
        lambda self, labels: ([own >= 1 for own in labels], [own == 0 for own in labels]),
    )


def test_losses_and_gradients_are_torchvisions(pair, batch, same_draws, float32):
    ours, twin = (model.train() for model in pair)
    own, _ = ours(batch, np.random.default_rng(0))
    theirs = twin(*as_inputs(batch))
    names = {
        "rpn_objectness": "loss_objectness",
        "rpn_box": "loss_rpn_box_reg",
        "roi_class": "loss_classifier",
        "roi_box": "loss_box_reg",
    }
    assert {names[name]: loss.item() for name, loss in own.items()} == pytest.approx(
        {name: loss.item() for name, loss in theirs.items()}, rel=1e-4
    )

    sum(own.values()).backward()
    sum(theirs.values()).backward()
    gradients = {name: p.grad for name, p in ours.named_parameters() if p.requires_grad}
    gradients = in_twins_terms(ours, gradients)
    wanted = {name: p.grad for name, p in twin.named_parameters() if p.requires_grad}
    assert gradients.keys() == wanted.keys()
    for name, gradient in wanted.items():  # rounding tips a few ReLUs over zero
        assert (gradients[name] - gradient).norm() <= 1e-2 * gradient.norm(), name


def test_hard_regions_are_torchvisions_with_a_third_of_the_proposals(
    pair, batch, same_draws, float32, monkeypatch
):
    ours, twin = (model.train() for model in pair)
    for limits in (twin.rpn._pre_nms_top_n, twin.rpn._post_nms_top_n):
        monkeypatch.setitem(limits, "training", 40)  # of 120
    with torch.no_grad():
        own, _ = ours(batch, np.random.default_rng(0), is_hard=True)
        theirs = twin(*as_inputs(batch))
    assert own["roi_class"].item() == pytest.approx(theirs["loss_classifier"].item(), rel=1e-4)
    assert own["roi_box"].item() == pytest.approx(theirs["loss_box_reg"].item(), rel=1e-4)


def test_detections_are_torchvisions(pair, batch, float32):
    ours, twin = copy.deepcopy(pair[0]).freeze(), pair[1].eval()
    with torch.no_grad():
        theirs = twin(as_inputs(batch)[0])
    for (own_boxes, scores, labels, _), wanted in zip(ours.detect(batch), theirs, strict=True):
        assert len(scores) == len(wanted["scores"]) > 10
        torch.testing.assert_close(scores, wanted["scores"], atol=1e-4, rtol=0)
        iou, nearest = (
            box_iou(own_boxes, wanted["boxes"]) * (labels[:, None] + 1 == wanted["labels"])
        ).max(dim=1)
        assert iou.min() > 0.99
        assert len(set(nearest.tolist())) == len(scores)


def test_sampling_keeps_the_share_of_positives_and_fills_up_with_negatives():
    positive = torch.arange(1000) < torch.tensor([[100], [5], [0]])
    negative = (torch.arange(1000) >= 100).expand(3, -1)
    drawn = examples.draw_examples(positive, negative, 64, 0.25, np.random.default_rng(0))
    assert len(set(zip(drawn.image.tolist(), drawn.candidate.tolist(), strict=True))) == 3 * 64
    assert drawn.image.bincount().tolist() == [64, 64, 64]
    assert drawn.image[drawn.objects].bincount(minlength=3).tolist() == [16, 5, 0]
    assert torch.equal(positive[drawn.image, drawn.candidate], drawn.is_object)
    assert torch.equal(negative[drawn.image, drawn.candidate], ~drawn.is_object)


def test_the_folded_backbone_is_timms(tmp_path):
    resnet = random_resnet("resnet18", tmp_path / "model.safetensors")
    ours = Backbone(Architecture("resnet18", tmp_path / "model.safetensors"), load_weights=True)
    pixels = torch.randn(2, 3, 64, 96)
    wanted = resnet.forward_intermediates(pixels, [1, 2, 3, 4], intermediates_only=True)
    torch.testing.assert_close(ours.train()(pixels), wanted, atol=1e-4, rtol=1e-4)


def test_standard_anchors_are_torchvisions():
    from torchvision.models.detection.faster_rcnn import _default_anchorgen

    halves = anchors.half_shapes(anchors.standard_sizes([4, 8, 16, 32, 64]))
    wanted = torch.stack(_default_anchorgen().cell_anchors)
    assert torch.equal(torch.cat([-halves, halves], dim=2), wanted)


@given(
    seed=st.integers(0, 1000),
    height=st.integers(1, 12),
    width=st.integers(1, 12),
    samples=st.integers(1, 3),
)
def test_roi_align_and_its_gradient_are_torchvisions(seed, height, width, samples):
    generator = torch.Generator().manual_seed(seed)
    maps = torch.randn(2, 3, height, width, generator=generator, requires_grad=True)
    # Some boxes reach far outside the map.
    corners = (torch.rand(9, 2, 2, generator=generator) * 1.6 - 0.3).sort(dim=1).values
    rois = (corners * torch.tensor([width, height]) * 8).flatten(1)
    images = torch.arange(9) % 2

    ours = Pyramid([maps], [8]).roi_align(rois, images, images * 0, samples).permute(0, 3, 1, 2)
    theirs = roi_align(maps, torch.cat([images[:, None], rois], 1), 7, 1 / 8, samples, aligned=True)
    torch.testing.assert_close(ours, theirs, atol=5e-5, rtol=0)
    pull = torch.randn(theirs.shape, generator=generator)
    own, wanted = (torch.autograd.grad(pooled, maps, pull) for pooled in (ours, theirs))
    torch.testing.assert_close(own, wanted, atol=2e-4, rtol=1e-4)
