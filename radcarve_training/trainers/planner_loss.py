"""Hungarian matching within each bank, and the planner's losses."""

from collections.abc import Sequence

import numpy as np
import torch
import torch.nn.functional as F
from pydantic import NonNegativeFloat, PositiveFloat
from scipy.optimize import linear_sum_assignment
from torch import Tensor

from radcarve.anatomy.regions import RegionSet
from radcarve.models.planner import PlannerConfig, Plans
from radcarve.models.units import to_members
from radcarve.util.record import Record
from radcarve_training.engine import parallel


class LossWeights(Record):
    existence: NonNegativeFloat = 1.0
    """The weight of the loss on whether each query gives a unit."""
    membership: NonNegativeFloat = 5.0
    """The weight of the binary cross-entropy on each set's members."""
    member_weight: PositiveFloat = 3.0
    """How much more a member counts than a non-member in the Broad bank's BCE."""
    soft_f1: NonNegativeFloat = 1.0
    """The weight of the soft F1 loss on each set's members."""
    unmatched: NonNegativeFloat = 0.1
    """How much an unmatched query's all-zero membership counts."""


def soft_jaccard(predicted: Tensor, targets: Tensor) -> Tensor:
    """(..., Q, 29) probabilities against (T, 29) members, giving (..., Q, T)."""
    overlap = predicted @ targets.T
    return overlap / (predicted.sum(dim=-1, keepdim=True) + targets.sum(dim=-1) - overlap).clamp(min=1e-6)


@torch.no_grad()
def match(
    membership: Tensor, detected: Tensor, targets: Sequence[Sequence[RegionSet]], config: PlannerConfig
) -> Tensor:
    """The members that each query should predict at each layer, (layers, B, Q, 29): all zero where unmatched."""
    detected = detected.cpu()
    predicted = membership.float().sigmoid().cpu() * detected[:, None]
    wanted = np.zeros(predicted.shape, np.float32)
    for image, sets in enumerate(targets):
        members = (to_members(sets) & detected[image]).float()
        scores, seen = soft_jaccard(predicted[:, image], members).numpy(), members.numpy()
        banks = [config.bank_for_set(regions) if row.any() else None for regions, row in zip(sets, seen, strict=True)]
        for bank, span in config.spans.items():
            own = np.flatnonzero([each == bank for each in banks])
            for layer in range(len(scores) if len(own) else 0):
                queries, matched = linear_sum_assignment(scores[layer, span][:, own], maximize=True)
                wanted[layer, image, span.start + queries] = seen[own[matched]]
    return torch.from_numpy(wanted).to(membership.device)


def planner_loss(
    plans: Plans, detected: Tensor, targets: Sequence[Sequence[RegionSet]], config: PlannerConfig, weights: LossWeights
) -> Tensor:
    """The sum over banks of existence and membership losses, averaged over all layers."""
    wanted = match(plans.membership, detected, targets, config)
    counted = detected[:, None].float()
    total = plans.existence.new_zeros(())
    for bank, span in config.spans.items():
        logits, members = plans.membership[:, :, span], wanted[:, :, span]
        matched = members.amax(dim=-1)
        existence = F.binary_cross_entropy_with_logits(plans.existence[:, :, span], matched, reduction="none")
        total = total + weights.existence * parallel.mean(existence)

        rare = bank in ("cross", "specific")
        balance = logits.new_tensor(1.0 if rare else weights.member_weight)
        bce = F.binary_cross_entropy_with_logits(logits, members, pos_weight=balance, reduction="none")
        bce = (bce * counted).sum(dim=-1) / counted.sum(dim=-1).clamp(min=1)
        importance = matched + weights.unmatched * (1 - matched)
        total = total + weights.membership * (bce * importance).sum() / parallel.at_least_one(importance.sum())
        if rare:
            predicted = logits.sigmoid() * counted
            f1 = 2 * (predicted * members).sum(dim=-1) / (predicted + members).sum(dim=-1).clamp(min=1e-6)
            total = total + weights.soft_f1 * ((1 - f1) * matched).sum() / parallel.at_least_one(matched.sum())
    return total
