"""Choosing the finding head's probabilities and thresholds, on images that it did not train on."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch
from pydantic import Field, PositiveInt
from scipy.stats import binomtest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score, precision_recall_curve, roc_auc_score

from radcarve.anatomy.regions import INDEX, opposite
from radcarve.findings.calibration import LUNG_ABNORMALITY, Calibration, FindingCalibration, Platt
from radcarve.findings.head import UNSCORED
from radcarve.findings.scores import LUNGS, Scores
from radcarve.language.vocabulary import Vocabulary
from radcarve.models.units import to_set
from radcarve.record import Record
from radcarve_training.data.lazy import chunks
from radcarve_training.data.sample import Sample
from radcarve_training.data.variants import Variant
from radcarve_training.findings.labels import FindingTargets
from radcarve_training.findings.trainer import HeadData, fold_of


class CalibrationSettings(Record):
    min_val_examples: PositiveInt = 5
    """A finding is assessed only if at least this many validation images have it."""
    min_val_auc: float = Field(default=0.75, ge=0, le=1)
    """A finding is assessed only if its AUC on the validation images reaches this."""
    min_f1: float = Field(default=0.35, ge=0, le=1)
    """A finding is assessed only if its cross-validated F1 reaches this."""
    min_threshold: float = Field(default=0.25, gt=0, lt=1)
    """No finding is stated on a lower probability."""
    side_agreement: float = Field(default=0.85, gt=0.5, le=1)
    """A side is stated only at scores where, on held-out images, it was right this often, by a 90% interval."""
    flagged_normals: float = Field(default=0.2, gt=0, lt=1)
    """The share of normal images that may get a lung finding or a lung marked for review."""
    novel: float = Field(default=0.01, gt=0, lt=1)
    """The share of validation images whose lungs count as unlike anything in training."""


@dataclass(frozen=True)
class HeldOut:
    scores: Scores
    labels: FindingTargets
    is_val: bool


@torch.no_grad()
def score(data: HeadData, samples: Sequence[Sample], calibration: Calibration) -> list[Scores]:
    """A training image is scored by the member that left it out, and any other by the whole ensemble."""
    scores = []
    for batch in chunks(samples, 32):
        inputs = data.read([Variant(sample) for sample in batch])
        members, novelty = data.head(inputs).cpu(), data.head.novelty(inputs).cpu().numpy()
        for index, sample in enumerate(batch):
            logits = members[:, index]
            held_out = logits[fold_of(sample, len(logits))] if sample.split == "train" else logits.mean(dim=0)
            scores.append(
                Scores(held_out.numpy().copy(), novelty[index], to_set(inputs.boxes[index].any(dim=1)), calibration)
            )
    return scores


def calibrate(
    images: Sequence[HeldOut], vocabulary: Vocabulary, settings: CalibrationSettings
) -> tuple[Calibration, dict[str, dict[str, float | int | bool]]]:
    """The calibration, and for each finding the figures that decided it."""
    sites = images[0].scores.calibration.sites
    findings, figures = {}, {}
    for column, name in enumerate(sites):
        findings[name], figures[name] = _calibrate_finding(images, name, column, settings)
    novelty = [max(image.scores.novelty[INDEX[lung]] for lung in LUNGS) for image in images if image.is_val]
    calibration = Calibration(
        sites=sites, findings=findings, novelty_threshold=float(np.quantile(novelty, 1 - settings.novel))
    )
    if LUNG_ABNORMALITY in sites:
        threshold = _review_threshold(images, calibration, vocabulary, settings.flagged_normals)
        findings = findings | {LUNG_ABNORMALITY: findings[LUNG_ABNORMALITY].model_copy(update={"threshold": threshold})}
        calibration = calibration.model_copy(update={"findings": findings})
    for column, name in enumerate(sites):
        if name not in vocabulary.findings or vocabulary.findings[name].sided:
            margin = side_margin(_leads(images, calibration, name, column), settings.side_agreement)
            findings[name] = findings[name].model_copy(update={"side_margin": margin})
    return calibration.model_copy(update={"findings": findings}), figures


def fit_platt(logits: np.ndarray, truth: np.ndarray) -> Platt:
    scored = logits > UNSCORED / 2
    if len(np.unique(truth[scored])) < 2:
        return Platt()
    fitted = LogisticRegression(C=100).fit(logits[scored, None], truth[scored])
    return Platt(slope=max(float(fitted.coef_[0, 0]), 1e-3), intercept=float(fitted.intercept_[0]))


def side_margin(leads: Sequence[float], agreement: float) -> float | None:
    """`leads` are signed so that a positive one is on the true side."""
    for margin in sorted(abs(lead) for lead in leads if lead):
        kept = [lead > 0 for lead in leads if abs(lead) >= margin]
        if binomtest(sum(kept), len(kept)).proportion_ci(0.9, "wilson").low >= agreement:
            return margin
    return None


def _calibrate_finding(
    images: Sequence[HeldOut], name: str, column: int, settings: CalibrationSettings
) -> tuple[FindingCalibration, dict[str, float | int | bool]]:
    truth = np.array([bool(image.labels.bags[..., column].any()) for image in images])
    logits = np.array([image.scores.logit(name) for image in images])
    is_val = np.array([image.is_val for image in images])
    anywhere = fit_platt(logits, truth)
    probabilities = np.array([anywhere(logit) for logit in logits])

    precision, recall, _ = precision_recall_curve(truth, probabilities)
    # For calibrated probabilities the best threshold is half the best F1, which is steadier than the curve's peak.
    threshold = max(float(np.max(precision * recall / (precision + recall + 1e-9))), settings.min_threshold)
    f1 = float(f1_score(truth, probabilities >= threshold, zero_division=0))
    examples = int(truth[is_val].sum())
    auc = float(roc_auc_score(truth[is_val], logits[is_val])) if 0 < examples < is_val.sum() else 0.5
    assessed = examples >= settings.min_val_examples and auc >= settings.min_val_auc and f1 >= settings.min_f1
    calibration = FindingCalibration(
        anywhere=anywhere, in_part=_fit_parts(images, name, column), threshold=threshold if assessed else None
    )
    return calibration, {"val_examples": examples, "val_auc": auc, "held_out_f1": f1, "assessed": assessed}


def _fit_parts(images: Sequence[HeldOut], name: str, column: int) -> Platt:
    """Fitted on each site, and each pair of sites, wherever the report settles whether the finding is in it."""
    sites = images[0].scores.calibration.sites[name]
    parts = {frozenset(part) for site in sites for part in ([site], [site, opposite(site)])}
    bags = np.stack([image.labels.bags[..., column].numpy() for image in images])
    by_site = np.stack([image.scores.logits[:, column] for image in images])
    logits, truth = [], []
    for part in sorted(parts, key=sorted):
        members = [INDEX[site] for site in sorted(part)]
        inside = bags[:, :, members].sum(axis=2)
        present = ((inside > 0) & (inside == bags.sum(axis=2))).any(axis=1)
        settled = present | ~inside.any(axis=1)
        logits.append(np.logaddexp.reduce(by_site[settled][:, members], axis=1))
        truth.append(present[settled])
    return fit_platt(np.concatenate(logits), np.concatenate(truth))


def _leads(images: Sequence[HeldOut], calibration: Calibration, name: str, column: int) -> list[float]:
    """For the called images whose report has the finding on one side alone."""
    leads = []
    for image in images:
        scores = replace(image.scores, calibration=calibration)
        right, left, _ = image.labels.bags[..., column].any(dim=1).tolist()
        if right != left and scores.is_called(name):
            leads.append(scores.lead(name) * (1 if right else -1))
    return leads


def _review_threshold(
    images: Sequence[HeldOut], calibration: Calibration, vocabulary: Vocabulary, share: float
) -> float:
    """Normal images that are flagged anyway, by a lung finding or as unfamiliar, count against the share."""
    lung_findings = [name for name in calibration.assessed if vocabulary.findings[name].lung]
    probabilities = []
    for image in images:
        if image.labels.normal:
            scores = replace(image.scores, calibration=calibration)
            flagged = scores.unreadable() or any(scores.is_called(name) for name in lung_findings)
            probabilities.append(1.0 if flagged else scores.probability(LUNG_ABNORMALITY))
    return min(float(np.quantile(probabilities, 1 - share)), 0.5) if probabilities else 0.5
