import math

import numpy as np
import pytest
import timm
import torch
import torch.nn.functional as F
from safetensors.torch import save_file

from cdfkd_lib.errors import InputError
from cdfkd_lib.lidar.clouds import CHANNELS, sample_points
from cdfkd_lib.lidar.config import Distillation, Recipe, Teacher
from cdfkd_lib.lidar.distiller import Distiller
from cdfkd_lib.lidar.losses import Imitation, soft_loss
from cdfkd_lib.lidar.networks import BASELINES, create_network, dgcnn, hough, layers, pointnet2
from cdfkd_lib.lidar.teachers import Encoder
from cdfkd_lib.lidar.training import rate_factor

LOGITS = torch.tensor([[2 * math.log(3), 0.0]])


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def test_the_soft_loss_by_hand():
    wanted = 4 * (0.75 * math.log(1.5) + 0.25 * math.log(0.5))
    assert soft_loss(torch.zeros(1, 2), LOGITS, 2).item() == pytest.approx(wanted)


def test_alpha_and_temperature_follow_their_schedules():
    config = Distillation(
        soft_weight=1, final_soft_weight=0, temperature=3, final_temperature=1, feature_weight=0
    )
    terms = Imitation(config, 1, LOGITS, None)(torch.tensor(8.0), torch.zeros(1, 2), None, [0], 0.5)
    assert terms["total"].item() == pytest.approx(8 / 2 + 0.52325 / 2, abs=1e-4)


def test_the_discriminator_and_the_student_pull_apart():
    config = Distillation(soft_weight=0, feature_weight=0, adversarial_weight=1)
    imitation, own = (
        Imitation(config, 4, None, torch.randn(9, 6)),
        torch.randn(9, 4).requires_grad_(),
    )

    def loss():
        return imitation(torch.tensor(0.0), None, own, torch.arange(9), 0)["total"]

    for stepped, sign in (([own], 1), (list(imitation.discriminator.parameters()), -1)):
        before = loss()
        for tensor, gradient in zip(stepped, torch.autograd.grad(before, stepped), strict=True):
            tensor.data -= 0.1 * gradient
        assert sign * (loss() - before) > 0


def test_the_rate_warms_up_and_falls_as_the_inverse_square_root():
    assert [rate_factor(step, 4) for step in (0, 3, 15, 63)] == [0.25, 1, 0.5, 0.25]


def test_the_distillers_decoder_is_equations_4_2_to_4_5():
    distiller, logits = Distiller(3, 8, 2, temperature=2), torch.randn(5, 2, 3)
    block, teacher = distiller.decoder, distiller.teacher_tokens(logits[:, 0] / 2)
    student, (memory, _) = (
        distiller.student_tokens(logits[:, 1]),
        distiller.encoder(teacher, teacher, distiller.codes),
    )
    weights = zip(
        block.attention.in_proj_weight.chunk(3), block.attention.in_proj_bias.chunk(3), strict=True
    )
    parts = [
        F.linear(x, *own).chunk(2, dim=2)
        for x, own in zip(
            (student + distiller.codes, memory + distiller.codes, memory), weights, strict=True
        )
    ]
    heads = [(q @ k.mT / 2).softmax(dim=2) @ v for q, k, v in zip(*parts, strict=True)]
    tokens = F.layer_norm(student + block.attention.out_proj(torch.cat(heads, dim=2)), [8])
    wanted = distiller.output(F.layer_norm(tokens + block.feed_forward(tokens), [8]))[..., 0]
    own, attention = distiller(logits)
    torch.testing.assert_close(own, wanted)
    torch.testing.assert_close(attention.sum(dim=2), torch.ones(5, 3))


def test_a_cloud_is_in_metres_along_the_beam():
    points = np.float32([[0, 9, -1, 0.2], [0, 11, -1, 0.4], [-1, 10, 0, 0], [1, 10, -2, 0]])
    (cloud,) = sample_points(points, np.array([0]), np.array([4]), 4)
    wanted = [[-1, 0, 0, 0.2], [1, 0, 0, 0.4], [0, 1, 1, 0], [0, -1, -1, 0]]
    np.testing.assert_allclose(cloud[:, :4], wanted, atol=1e-6)


@pytest.mark.parametrize("name", ["small", "medium", "large", *BASELINES])
def test_a_network_ignores_the_points_order_and_its_batch(name):
    network, points = create_network(name, 3).eval(), torch.randn(2, 32, CHANNELS)
    order = [0, *(1 + torch.randperm(31)).tolist()]  # farthest-point sampling starts at the first
    logits, embeddings = network(points)
    assert (logits.shape, embeddings.shape) == ((2, 3), (2, network.head.width))
    torch.testing.assert_close(network(points[:1, order])[0], logits[:1], atol=1e-5, rtol=1e-4)


def test_pooling_is_the_maximum():
    rows = torch.randn(2, 3, 5, 4)
    assert torch.equal(layers.pooled(rows), rows.amax(dim=2))


def test_farthest_points_by_hand():
    places = torch.tensor([[[0.0], [1], [10], [4], [9]]])
    distances = layers.squared_distances(places, places)
    assert pointnet2.farthest_points(distances, 3).tolist() == [[0, 2, 3]]


def test_an_edge_convolution_is_the_one_on_edges():
    edge, points = dgcnn.EdgeConv(3, 5).eval(), torch.randn(1, 20, 3)
    (own,) = points
    neighbours = own[torch.cdist(own, own).topk(dgcnn.NEIGHBOURS, largest=False).indices]
    edges = edge.other(neighbours - own[:, None]) + edge.own(own[:, None])
    wanted = F.leaky_relu(edge.norm(edges.mT), 0.2).amax(dim=2)
    torch.testing.assert_close(edge(points, points)[0], wanted)


def test_points_on_a_line_agree_on_one_hough_cell():
    places = torch.stack([torch.ones(9), torch.linspace(-2, 2, 9), torch.randn(9)], dim=1)
    from_above = hough.accumulate(places[None])[0, 0]
    # The line is x = 1: angle 0, and bin 16 * (1 + asinh(2) / asinh(12)) = 23.3.
    assert (from_above == 1).nonzero().tolist() == [[0, 23]]


@pytest.mark.parametrize(
    ("name", "channels"),
    [("alexnet", 672), ("dinov2", 384), ("efficientnet", 1280), ("yolov4", 1024), ("yolov7", 1024)],
)
def test_each_teacher_gives_three_bands_of_its_last_map(name, channels):
    if name.startswith("yolo"):
        pytest.importorskip("libreyolo")
    encoder = Encoder(Teacher(name, weights=None, crop_side=56)).eval()
    embeddings = encoder(torch.zeros(2, 3, 112, 112, dtype=torch.uint8))
    assert embeddings.shape == (2, 3 * channels)
    assert embeddings.isfinite().all()


@pytest.mark.parametrize("name", ["LibreYOLO4", "LibreYOLO7"])
def test_a_yolo_teacher_loads_a_detectors_file(name, tmp_path):
    detector = getattr(pytest.importorskip("libreyolo"), name)(None, size="b", device="cpu").model
    torch.save(detector.state_dict(), tmp_path / "own.pt")
    encoder = Encoder(Teacher(f"yolov{name[-1]}", tmp_path / "own.pt"))
    assert torch.equal(next(encoder.parameters()), next(detector.parameters()))


def test_a_teacher_that_cannot_read_the_crops_is_named():
    with pytest.raises(InputError, match=r"maxvit_pico_rw_256 gives no feature map.*crop_side"):
        Encoder(Teacher("maxvit_pico_rw_256", weights=None))


def test_a_teacher_loads_the_users_file(tmp_path):
    given = timm.create_model("resnet10t")
    save_file(given.state_dict(), tmp_path / "own.safetensors")
    encoder = Encoder(Teacher("resnet10t", tmp_path / "own.safetensors"))
    assert torch.equal(encoder.backbone.body.layer4[0].conv1.weight, given.layer4[0].conv1.weight)
    with pytest.raises(
        InputError, match=r"Cannot load .*own.safetensors into the teacher resnet18"
    ):
        Encoder(Teacher("resnet18", tmp_path / "own.safetensors"))


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ({"heads": 12}, "`heads` is 12, which does not divide the width 512.*8, 16, 32"),
        ({"temperature": 0}, "`temperature` must be a number above 0"),
        ({"soft_weight": 1.5}, "`soft_weight` must be a number from 0 to 1"),
        ({"label_share": 0}, "`label_share` must be a number above 0 and up to 1"),
        ({"teacher": "dino"}, "Unknown teacher 'dino'.*dinov2"),
        ({"teacher": "resnet18.nothing"}, "Unknown teacher"),
        ({"weights": "nowhere.pt"}, "no file"),
    ],
)
def test_a_bad_setting_is_named(setting, message):
    with pytest.raises(InputError, match=message):
        Recipe().changed(**setting)
