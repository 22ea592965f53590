"""Choosing the finding head's probabilities and thresholds, on images that it did not train on."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import compress
from typing import Annotated

import numpy as np
import torch
from pydantic import Field, PositiveInt
from scipy.special import expit, logit
from scipy.stats import binomtest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score, precision_recall_curve, roc_auc_score

from radcarve.anatomy.regions import INDEX, LUNGS, SIDES, opposite
from radcarve.findings.calibration import LUNG_ABNORMALITY, Calibration, FindingCalibration, Platt, Reach
from radcarve.findings.head import UNSCORED
from radcarve.findings.scores import Scores, read_scores
from radcarve.util.record import Record
from radcarve_training.data.lazy import chunks
from radcarve_training.data.sample import Sample
from radcarve_training.data.variants import Variant
from radcarve_training.findings.data import HeadData, fold_of
from radcarve_training.findings.labels import FindingTargets

_FEW = 50
"""Fewer images than this say little about a share of them."""
_FEWEST_TO_SCORE = 5
"""With fewer examples in all, a finding that a base model scores and never states stays as it is."""
_BOTH_SIDES = 0.6
"""Both sides are stated from the score at which this share of held-out images had the finding on both."""
_REACH = Reach(zones=(0.8, 0.9), box=1.5)
"""These matched radiologists' boxes best, in held-out scores of NIH and RSNA."""
_NOVEL = 0.01
"""The share of validation images whose lungs count as unlike anything in training."""
_USEFUL_DENIAL = 0.4
"""A denial must cover this share of the images that do not have the finding."""


class CalibrationSettings(Record):
    min_val_examples: PositiveInt = 5
    """A finding is assessed only if at least this many validation images have it."""
    min_val_auc: float = Field(default=0.75, ge=0, le=1)
    """A finding is assessed only if its AUC on the validation images reaches this."""
    min_f1: float = Field(default=0.35, ge=0, le=1)
    """A finding is assessed only if its cross-validated F1 reaches this."""
    min_threshold: float = Field(default=0.25, gt=0, lt=1)
    """No finding is stated on a lower probability."""
    thresholds: dict[str, Annotated[float, Field(gt=0, lt=1)]] | None = None
    """The probability from which to raise each named finding, in place of the one that calibration would choose.
    That of `lung abnormality` marks a lung for review."""
    never_raised: tuple[str, ...] = ()
    """Findings that the model is not to state, however well it scores them."""
    false_alarms: float = Field(default=0.2, gt=0, lt=1)
    """A threshold is raised until, in each corpus, at most this share of the images without the finding reach it."""
    sure: float = Field(default=0.6, ge=0, lt=1)
    """A finding with a lower probability than this is stated as "possible"."""
    missed: float = Field(default=0.15, gt=0, lt=1)
    """A finding is denied only below the probability under which each corpus has this share of its examples."""
    missed_urgent: float = Field(default=0.02, gt=0, lt=1)
    """The same share for the `urgent` findings."""
    urgent: tuple[str, ...] = ("pneumothorax", "nodule or mass", "edema", "support device")
    """The findings that do the most harm when they are wrongly denied."""
    min_denial_examples: PositiveInt = 100
    """A finding is never denied with fewer held-out examples than this. Mined labels do not count."""
    min_urgent_denial_examples: PositiveInt = 300
    """The same number for the `urgent` findings, since it takes more to show that so few are missed."""
    min_examples_to_revise: PositiveInt = 20
    """With fewer validation examples, fine-tuning leaves a finding that the base model raises unchanged."""
    side_agreement: float = Field(default=0.85, gt=0.5, le=1)
    """A side is stated only at scores where, on held-out images, it was right this often, by a 90% interval."""
    flagged_normals: float = Field(default=0.2, gt=0, lt=1)
    """The share of normal images that may get a lung finding or a lung marked for review."""


@dataclass(frozen=True)
class HeldOut:
    """An image's scores, from members of the head that did not train on it, beside its targets."""

    scores: Scores
    targets: FindingTargets
    is_val: bool
    corpus: str
    weight: float = 1.0
    """The sample's. Probabilities and shares are those of the images that the samples stand for."""


@dataclass(frozen=True)
class Spread:
    """Some images' probabilities, each with its weight."""

    values: np.ndarray
    weights: np.ndarray

    def __getitem__(self, chosen: np.ndarray) -> "Spread":
        return Spread(self.values[chosen], self.weights[chosen])

    @property
    def count(self) -> float:
        """How many images of equal weight would say as much: Kish's effective sample size."""
        return round(float(self.weights.sum() ** 2 / np.square(self.weights).sum()), 6) if len(self.values) else 0

    def quantile(self, share: float) -> float:
        """With equal weights it is NumPy's."""
        ordered = self[np.argsort(self.values)]
        middles = ordered.weights.cumsum() - ordered.weights / 2
        return float(np.interp(middles[0] + share * (middles[-1] - middles[0]), middles, ordered.values))


Figures = dict[str, float | int | bool]


@torch.no_grad()
def score(data: HeadData, samples: Sequence[Sample], calibration: Calibration, whole: bool) -> Iterator[Scores]:
    """Each image's scores, without maps: the `whole` ensemble's, or those of the member that left the image out."""
    for batch in data.whitened.feed.of(Variant)(chunks(samples, 32)):
        members = None if whole else [fold_of(sample, data.head.config.members) for sample in batch]
        inputs = data.read([Variant(sample) for sample in batch])
        yield from (replace(s, maps={}) for s in read_scores(data.head, inputs, calibration, data.vocabulary, members))


def calibrate(
    images: Sequence[HeldOut], settings: CalibrationSettings, base: Calibration | None = None, is_tuned: bool = True
) -> tuple[Calibration, dict[str, Figures]]:
    """The calibration, and the figures that decided it.

    A finding of the `base` model has the figure `kept` unless the images show that the new head can take it over. It
    then has the base's calibration, which fits only the base's head. `is_tuned` says that the new head grew from that.
    """
    sites, findings = images[0].scores.calibration.sites, {}
    figures: dict[str, Figures] = {}
    for column, name in enumerate(sites):
        known = [image for image in images if image.targets.known[column]]
        examples = [image.is_val for image in known if image.targets.present[column]]
        own, figures[name] = _calibrate_finding(known, name, column, settings)
        if earlier := base.findings.get(name) if base else None:
            takes_over = own.threshold is not None and sum(examples) >= settings.min_examples_to_revise
            if not (takes_over if earlier.threshold else len(examples) >= _FEWEST_TO_SCORE):
                own, figures[name]["kept"] = earlier, True
            elif is_tuned:
                own = _with_sides_of(earlier, own, images, name, settings.side_agreement)
        findings[name] = own
        figures[name] |= {"val_examples": sum(examples), "assessed": own.threshold is not None}
    novelty = [max(image.scores.novelty[INDEX[lung]] for lung in LUNGS) for image in images if image.is_val]
    too_few = len(novelty) * _NOVEL < 1
    limit = base.novelty_threshold if base and is_tuned and too_few else float(np.quantile(novelty, 1 - _NOVEL))
    reach = base.reach if base and is_tuned else _REACH
    calibration = Calibration(sites=sites, findings=findings, reach=reach, novelty_threshold=limit)
    if LUNG_ABNORMALITY in findings and "kept" not in figures[LUNG_ABNORMALITY]:
        threshold = max(_review_threshold(images, calibration, settings.flagged_normals), settings.min_threshold)
        findings[LUNG_ABNORMALITY] = findings[LUNG_ABNORMALITY].model_copy(update={"threshold": threshold})
    return overruled(calibration.model_copy(update={"findings": findings}), settings), figures


def overruled(calibration: Calibration, settings: CalibrationSettings) -> Calibration:
    """With the recipe's `thresholds` and `never_raised`, which hold for a base model's findings too."""

    def changes(name: str, own: FindingCalibration) -> dict[str, float | None]:
        if name in settings.never_raised:
            return {"threshold": None, "ruled_out": None}
        if own.threshold and (threshold := (settings.thresholds or {}).get(name)):
            return {"threshold": threshold, "ruled_out": own.ruled_out and min(own.ruled_out, threshold)}
        return {}

    findings = {name: own.model_copy(update=changes(name, own)) for name, own in calibration.findings.items()}
    return calibration.model_copy(update={"findings": findings})


def fit_platt(logits: np.ndarray, truth: np.ndarray, weights: np.ndarray | None = None) -> Platt:
    scored = logits > UNSCORED / 2
    if len(np.unique(truth[scored])) < 2:
        return Platt()
    fitted = LogisticRegression(C=100).fit(
        logits[scored, None], truth[scored], None if weights is None else weights[scored]
    )
    return Platt(slope=max(float(fitted.coef_[0, 0]), 1e-3), intercept=float(fitted.intercept_[0]))


def side_margin(leads: Sequence[float], agreement: float) -> float | None:
    """`leads` are signed so that a positive one is on the true side."""
    for margin in sorted(abs(lead) for lead in leads if lead):
        kept = [lead > 0 for lead in leads if abs(lead) >= margin]
        if binomtest(sum(kept), len(kept)).proportion_ci(0.9, "wilson").low >= agreement:
            return margin
    return None


def denial_limit(by_corpus: Iterable[tuple[Spread, Spread]], missed: float, least: int) -> float | None:
    """The highest probability below which each corpus has at most the `missed` share of its examples.

    Each corpus is given as its examples' probabilities and the other images'. There is no limit with fewer than `least`
    examples, or where it would rule the finding out on too few of the other images to be of use.
    """
    judges = [(examples, others) for examples, others in by_corpus if 3 * examples.count >= least]
    if sum(examples.count for examples, _ in judges) < least:
        return None
    limit = min(examples.quantile(missed) for examples, _ in judges)
    values, weights = np.concatenate([(others.values, others.weights) for _, others in judges], axis=1)
    return limit if len(values) and np.average(values < limit, weights=weights) >= _USEFUL_DENIAL else None


def _calibrate_finding(
    images: Sequence[HeldOut], name: str, column: int, settings: CalibrationSettings
) -> tuple[FindingCalibration, Figures]:
    truth, mined, is_val = (
        np.array([(i.targets.present[column], i.targets.mined[column], i.is_val) for i in images], bool)
        .reshape(-1, 3)
        .T
    )
    if not 0 < truth.sum() < len(truth):
        return FindingCalibration(), {}
    logits, corpora = np.array([image.scores.logit(name) for image in images]), np.array([i.corpus for i in images])
    weights = np.array([image.weight for image in images])
    # Mined labels miss much of what people see, so probabilities that are fitted to them are too low.
    fitted = ~mined if min(np.bincount(truth[~mined], minlength=2)) >= _FEW else np.ones_like(truth)
    anywhere = fit_platt(logits[fitted], truth[fitted], weights[fitted])
    probabilities = Spread(expit(anywhere.slope * logits + anywhere.intercept), weights)
    trusted = [~mined & (corpora == corpus) for corpus in sorted(set(corpora))]
    by_corpus = [(probabilities[each & truth], probabilities[each & ~truth]) for each in trusted]

    precision, recall, _ = precision_recall_curve(truth[fitted], logits[fitted], sample_weight=weights[fitted])
    # For calibrated probabilities the best threshold is half the best F1, which is steadier than the curve's peak.
    best = float(np.max(precision * recall / (precision + recall + 1e-9)))
    quiet = (others.quantile(1 - settings.false_alarms) for _, others in by_corpus if others.count >= _FEW)
    threshold = (settings.thresholds or {}).get(name, max([best, settings.min_threshold, *quiet]))
    # Mined labels are often wrong, so one corpus's better labels are evidence enough.
    groups = np.ones_like(truth), *trusted
    judged = [_judge(truth[each], probabilities[each], is_val[each], threshold, settings) for each in groups]
    raised, auc, f1 = next((each for each in judged if each[0]), judged[0])
    raised = raised and name not in settings.never_raised
    urgent = settings.missed_urgent, settings.min_urgent_denial_examples
    needs = urgent if name in settings.urgent else (settings.missed, settings.min_denial_examples)
    limit = denial_limit(by_corpus, *needs) if raised else None
    called = [image for image, each in zip(images, probabilities.values, strict=True) if each >= threshold]
    alone = (logit(threshold) - anywhere.intercept) / anywhere.slope
    both = _both_sides(called, name, column, float(alone)) if images[0].scores.is_focal(name) else None
    calibration = FindingCalibration(
        anywhere=anywhere,
        in_part=_fit_parts(list(compress(images, fitted)), name, column),
        threshold=threshold if raised else None,
        sure=settings.sure,
        ruled_out=limit and min(limit, threshold),
        both_sides=both,
        side_margin=None if both is None else side_margin(_leads(called, name, column, both), settings.side_agreement),
    )
    return calibration, {"val_auc": auc, "held_out_f1": f1, "deniable": bool(limit)}


def _with_sides_of(
    base: FindingCalibration, tuned: FindingCalibration, images: Sequence[HeldOut], name: str, agreement: float
) -> FindingCalibration:
    """Most tables of labels give few sides or none. The base's rules for sides then stand, unless those refute them."""
    column = list(images[0].scores.calibration.sites).index(name)
    sided = [image for image in images if image.targets.side(column)]
    if len(sided) >= _FEW or base.both_sides is None or base.side_margin is None:
        return tuned
    right = [lead > 0 for lead in _leads(sided, name, column, base.both_sides) if abs(lead) >= base.side_margin]
    refuted = right and binomtest(sum(right), len(right)).proportion_ci(0.9, "wilson").high < agreement
    return tuned.model_copy(
        update={"both_sides": base.both_sides, "side_margin": None if refuted else base.side_margin}
    )


def _judge(
    truth: np.ndarray, probabilities: Spread, is_val: np.ndarray, threshold: float, settings: CalibrationSettings
) -> tuple[bool, float, float]:
    """Whether these images show that a finding may be raised, with their validation AUC and their held-out F1."""
    examples = int(truth[is_val].sum())
    if not 0 < examples < is_val.sum():
        return False, 0.5, 0.0
    values, weights = probabilities.values, probabilities.weights
    auc = float(roc_auc_score(truth[is_val], values[is_val], sample_weight=weights[is_val]))
    f1 = float(f1_score(truth, values >= threshold, sample_weight=weights, zero_division=0))
    return examples >= settings.min_val_examples and auc >= settings.min_val_auc and f1 >= settings.min_f1, auc, f1


def _fit_parts(images: Sequence[HeldOut], name: str, column: int) -> Platt:
    """Fitted on each site, and each pair of sites, wherever the label settles whether the finding is in it."""
    sites = images[0].scores.calibration.sites[name]
    parts = {frozenset(part) for site in sites for part in ([site], [site, opposite(site)])}
    bags = np.stack([image.targets.bags[..., column] for image in images])
    closed = np.array([image.targets.closed[column] for image in images])
    by_site = np.stack([image.scores.logits[:, column] for image in images])
    logits, truth, weights = [], [], []
    for part in sorted(parts, key=sorted):
        members = [INDEX[site] for site in sorted(part)]
        inside = bags[:, :, members].sum(axis=2)
        present = ((inside > 0) & (inside == bags.sum(axis=2))).any(axis=1)
        settled = present | (closed & ~inside.any(axis=1))
        logits.append(np.logaddexp.reduce(by_site[settled][:, members], axis=1))
        truth.append(present[settled])
        weights.append(np.array([image.weight for image in images])[settled])
    return fit_platt(*map(np.concatenate, (logits, truth, weights)))


def _both_sides(called: Sequence[HeldOut], name: str, column: int, alone: float) -> float:
    """The weaker side's logit from which both sides are likely enough to state.

    With too few examples to fit that, each side must be enough to raise the finding `alone`.
    """
    sided = [image for image in called if image.targets.closed[column] and image.targets.side(column)]
    both = np.array([image.targets.side(column) == "both" for image in sided], bool)
    if min(both.sum(), (~both).sum()) < _FEW // 2:
        return alone
    fitted = fit_platt(np.array([min(image.scores.by_side(name)) for image in sided]), both)
    return float(logit(_BOTH_SIDES) - fitted.intercept) / fitted.slope


def _leads(called: Sequence[HeldOut], name: str, column: int, both: float) -> list[float]:
    """The true side's lead, on each image that has the finding on one side and is not scored as having both."""
    return [
        image.scores.lead(name) * (1 if side == "right" else -1)
        for image in called
        if (side := image.targets.side(column)) in SIDES and min(image.scores.by_side(name)) < both
    ]


def _review_threshold(images: Sequence[HeldOut], calibration: Calibration, share: float) -> float:
    """Normal images that are flagged anyway, by a lung finding or as unfamiliar, count against the share."""
    lung_findings = [name for name in calibration.assessed if images[0].scores.vocabulary.findings[name].lung]
    probabilities, weights = [], []
    for image in images:
        if image.targets.normal and not image.targets.mined.any():
            scores = replace(image.scores, calibration=calibration)
            flagged = scores.unreadable() or any(scores.is_called(name) for name in lung_findings)
            probabilities.append(1.0 if flagged else scores.probability(LUNG_ABNORMALITY))
            weights.append(image.weight)
    return min(Spread(np.array(probabilities), np.array(weights)).quantile(1 - share), 0.5) if probabilities else 0.5
