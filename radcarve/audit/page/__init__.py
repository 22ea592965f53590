"""The audit as one self-contained page. It holds counts alone: no accession number, report text or image."""

from radcarve.audit import answer, groups, scores, weeks
from radcarve.audit.results import Audit
from radcarve.scoring.page import render


def render_page(audit: Audit) -> str:
    """The page's HTML."""
    method = {"resamples": scores.RESAMPLES, "wide_gap": groups.WIDE_GAP, "weeks": weeks}
    return render(__name__, "audit.html", audit=audit, answer=answer, **method)
