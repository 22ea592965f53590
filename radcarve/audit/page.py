"""The audit as one self-contained page. It holds counts alone: no accession number, report text or image."""

from collections.abc import Mapping

import numpy as np

from radcarve.audit import answer, groups, scores
from radcarve.audit.results import Audit, FindingScore, Group, JointAudit
from radcarve.scoring.page import render
from radcarve.scoring.statistics import is_enough, standing
from radcarve.scoring.wording import percent


def render_page(joint: JointAudit) -> str:
    """The page's HTML."""
    audits = joint.models.values()
    every = [item for audit in audits for item in audit.findings.items()]
    reported = {name: score.tp + score.fn for name, score in every}
    judged = {name for name, score in every if score.is_judged}
    stated = {name for name, score in every if score.tp + score.fn + score.fp}

    def scores_of(finding: str | None) -> list[tuple[str, FindingScore | None]]:
        """Each model's score for a finding, or for the whole study."""
        return [(name, own.findings.get(finding) if finding else own.abnormal) for name, own in joint.models.items()]

    return render(
        __package__,
        "audit.html",
        joint=joint,
        judged=sorted(judged),
        seldom=sorted(stated - judged, key=lambda name: (-reported[name], name)),
        curved=sorted({name for audit in audits for name in audit.curves}),
        answer=answer,
        scores_of=scores_of,
        shown_groups=shown_groups,
        site_lines=site_lines,
        standing=standing,
        resamples=scores.RESAMPLES,
        groups=groups,
    )


def shown_groups(grouping: Mapping[str, Group]) -> dict[str, Group]:
    """The groups that are large enough to compare, if there are two."""
    large = {value: group for value, group in grouping.items() if is_enough(group.studies)}
    return large if len(large) > 1 else {}


def site_lines(audit: Audit, measure: str) -> str:
    """The lines of a site file that give each finding the target sensitivity, or specificity."""
    lines, unreached = [], []
    for name, curve in audit.curves.items():
        if point := getattr(curve, f"for_{measure}"):
            rates = f"sensitivity {percent(point.sensitivity.value)}, specificity {percent(point.specificity.value)}"
            # YAML reads 1e-05 as text.
            lines.append((f"  {name}: {np.format_float_positional(point.threshold, trim='0')}", rates))
        else:
            unreached.append(f"  # {name}: no threshold reaches it")
    width = max((len(setting) for setting, _ in lines), default=0)
    return "\n".join(["thresholds:", *(f"{line:{width}}  # {rates}" for line, rates in lines), *unreached])
