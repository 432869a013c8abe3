"""Point networks. Each maps (B, P, CHANNELS) to logits (B, K) and an embedding (B, D)."""

from torch import nn

from cdfkd_lib.lidar.networks.dgcnn import DGCNN
from cdfkd_lib.lidar.networks.hough import HoughNet
from cdfkd_lib.lidar.networks.pointnet import PointNet
from cdfkd_lib.lidar.networks.pointnet2 import PointNet2
from cdfkd_lib.lidar.networks.student import STUDENT_WIDTHS, StudentNetwork

BASELINES = {"pointnet": PointNet, "pointnet2": PointNet2, "dgcnn": DGCNN, "hough": HoughNet}


def create_network(name: str, classes: int) -> nn.Module:
    """`name` is a baseline, or a student's size."""
    if name in BASELINES:
        return BASELINES[name](classes)
    return StudentNetwork(classes, STUDENT_WIDTHS[name])
