"""How unsure the planner is about an image."""

import torch
import torch.nn.functional as F
from torch import Tensor

from radcarve.models.planner import Plans


def uncertainty(plans: Plans, detected: Tensor) -> Tensor:
    """(B,): in nats, the entropy of each query's existence, plus that of its members as far as it exists."""
    existence, membership = plans.existence[-1], plans.membership[-1]
    members = (_entropy(membership) * detected[:, None]).sum(dim=-1)
    return (_entropy(existence) + existence.sigmoid() * members).sum(dim=-1)


def _entropy(logits: Tensor) -> Tensor:
    logits = logits.clamp(-30, 30)
    return F.binary_cross_entropy_with_logits(logits, torch.sigmoid(logits), reduction="none")
