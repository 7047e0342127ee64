"""From a hidden state to a key: fewer dimensions, and one byte for each.

The dimensions that are kept are those that move the model's logits most. They come from its weights alone, so the
projection derives from no document, and needs no change when one is revoked.
"""

from collections.abc import Callable

import torch
from torch import Tensor

MOST_DIMENSIONS = 1024
SAMPLED_TOKENS = 65_536
ROWS = 64


def projection(logits_of: Callable[[Tensor], Tensor], identity: Tensor) -> Tensor:
    parts = (logits_of(rows) for rows in identity.split(ROWS))
    head = torch.cat([part[:, :: -(-part.shape[1] // SAMPLED_TOKENS)].float().cpu() for part in parts])
    head -= head.mean(1, keepdim=True)
    dimensions = min(max(len(head) * 5 // 12 // 16 * 16, 32), len(head), MOST_DIMENSIONS)
    kept = torch.linalg.eigh((head @ head.T).double()).eigenvectors[:, -dimensions:]
    # Turned at random, so that no dimension is much larger than the rest and takes all of a byte's range.
    turn = torch.linalg.qr(torch.randn(dimensions, dimensions, generator=torch.Generator().manual_seed(0))).Q
    return (kept.float() @ turn).contiguous()


def quantised(vectors: Tensor) -> Tensor:
    """Only their directions count."""
    return (vectors * (127 / vectors.abs().amax(1, keepdim=True).clamp_min(1e-12))).round_().to(torch.int8)


def inverse_lengths(keys: Tensor) -> Tensor:
    return torch.linalg.vector_norm(keys.float(), dim=-1).clamp_min_(1).reciprocal_()


def products(queries: Tensor, keys: Tensor) -> Tensor:
    """Exact, in integers. So a request's neighbours do not depend on the batch that it is in."""
    return torch._int_mm(queries, keys.T)
