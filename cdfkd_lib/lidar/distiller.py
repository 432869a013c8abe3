"""The thesis's transformer, eq. 4.1-4.5: two models' logits in, and better ones out."""

import torch
from torch import Tensor, nn

_CODE_SIZE = 2.0


class Distiller(nn.Module):
    """Each class is a token, as attention over a single token would do nothing.

    Eq. 4.5's alpha is left out: the linear layer after it would absorb it.
    """

    codes: Tensor

    def __init__(self, classes: int, width: int, heads: int, temperature: float) -> None:
        super().__init__()
        self.temperature = temperature
        self.teacher_tokens, self.student_tokens = _Tokens(classes, width), _Tokens(classes, width)
        self.encoder, self.decoder = _Block(width, heads), _Block(width, heads)
        self.output = nn.Linear(width, 1)
        self.register_buffer("codes", _CODE_SIZE * torch.randn(classes, width))

    def forward(self, logits: Tensor) -> tuple[Tensor, Tensor]:
        """(B, 2, K), the teacher's and the student's -> logits (B, K) and attention (B, K, K).

        Row i of the attention says which of the teacher's classes the student's class i reads.
        """
        teacher = self.teacher_tokens(logits[:, 0] / self.temperature)  # eq. 4.1
        memory, _ = self.encoder(teacher, teacher, self.codes)
        decoded, attention = self.decoder(self.student_tokens(logits[:, 1]), memory, self.codes)
        return self.output(decoded)[..., 0], attention


class _Tokens(nn.Module):
    def __init__(self, classes: int, width: int) -> None:
        super().__init__()
        self.score = nn.Linear(1, width)
        # Classes start nearly alike, so what few labels teach about one holds for all.
        self.which = nn.Parameter(0.02 * torch.randn(classes, width))

    def forward(self, logits: Tensor) -> Tensor:
        centred = logits - logits.mean(dim=1, keepdim=True)  # a shift of all logits means nothing
        return self.score(centred[..., None] / 4) + self.which


class _Block(nn.Module):
    """AddNorm(FeedForward(AddNorm(MHA))), with eq. 4.2 and 4.3 as torch's attention.

    Queries and keys carry their class's code and start with equal weights, so that each class at
    first reads its own token. Even attention would average the teacher's centred logits to nothing.
    """

    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.attention = nn.MultiheadAttention(width, heads, batch_first=True)
        query_weights, key_weights, _ = self.attention.in_proj_weight.data.chunk(3)
        key_weights.copy_(query_weights)
        self.feed_forward = nn.Sequential(
            nn.Linear(width, width), nn.ReLU(), nn.Linear(width, width)
        )
        self.first_norm, self.second_norm = nn.LayerNorm(width), nn.LayerNorm(width)

    def forward(self, queries: Tensor, memory: Tensor, codes: Tensor) -> tuple[Tensor, Tensor]:
        read, weights = self.attention(queries + codes, memory + codes, memory)
        tokens = self.first_norm(queries + read)  # eq. 4.4
        return self.second_norm(tokens + self.feed_forward(tokens)), weights
