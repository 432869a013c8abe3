"""The student: two rounds of per-point layers. In the second, each point knows the whole."""

from torch import Tensor, nn

from cdfkd_lib.lidar.clouds import CHANNELS
from cdfkd_lib.lidar.networks.layers import Head, SharedMLP, pooled

STUDENT_WIDTHS = {"small": 16, "medium": 32, "large": 64}


class StudentNetwork(nn.Module):
    def __init__(self, classes: int, width: int) -> None:
        super().__init__()
        self.local = SharedMLP(CHANNELS, width, 2 * width)
        self.whole = nn.Linear(2 * width, 2 * width)
        self.informed = SharedMLP(2 * width, 2 * width, 4 * width)
        self.head = Head(classes, 4 * width, 4 * width, dropout=0.2)

    def forward(self, points: Tensor) -> tuple[Tensor, Tensor]:
        local = self.local(points)
        return self.head(pooled(self.informed(local + self.whole(pooled(local))[:, None])))
