"""The figures for a set of compared studies."""

from collections import Counter
from collections.abc import Callable, Collection, Sequence
from functools import cache

import numpy as np

from radcarve.audit.comparison import Pair
from radcarve.audit.results import Overall, Score, Sides
from radcarve.audit.studies import UNSAID
from radcarve.scoring.statistics import FEWEST, Bootstrap, Estimate, Ranking, proportion, share

RESAMPLES = 2000


def score_findings(pairs: Sequence[Pair], findings: Collection[str]) -> dict[str, Score]:
    """Each finding's counts and rates."""
    bootstrap = cache(lambda: Bootstrap(len(pairs), seed=0, resamples=RESAMPLES))  # Most small groups need none.
    return {name: _score(pairs, name, bootstrap) for name in findings}


def score_overall(pairs: Sequence[Pair]) -> Overall:
    """One study's findings go together, so the pooled rates take their intervals from resampling the studies."""
    bootstrap = Bootstrap(len(pairs), seed=0, resamples=RESAMPLES)
    outcomes = [list(pair.outcomes.values()) for pair in pairs]
    tp, fp, fn = np.array([(each.count("tp"), each.count("fp"), each.count("fn")) for each in outcomes]).T

    def pooled(totals: np.ndarray) -> Estimate:
        few = proportion(int(tp.sum()), int(totals.sum()))
        return few if few.value is None else bootstrap.estimate(share(tp, totals))

    agreement = proportion(sum(pair.agrees for pair in pairs), len(pairs))
    return Overall(sensitivity=pooled(tp + fn), ppv=pooled(tp + fp), agreement=agreement)


def _score(pairs: Sequence[Pair], name: str, bootstrap: Callable[[], Bootstrap]) -> Score:
    outcomes, sides = Counter(pair.outcomes.get(name) for pair in pairs), Counter(pair.side(name) for pair in pairs)
    tp, fp, fn, tn = outcomes["tp"], outcomes["fp"], outcomes["fn"], outcomes["tn"]
    same, opposite, partly = sides["same"], sides["opposite"], sides["partly"]
    return Score(
        tp=tp,
        fp=fp,
        fn=fn,
        tn=tn,
        denied=sum(pair.denies(name) for pair in pairs),
        uncertain=sum(pair.signed.findings.get(name, UNSAID).status == "possible" for pair in pairs),
        sensitivity=proportion(tp, tp + fn),
        specificity=proportion(tn, tn + fp),
        ppv=proportion(tp, tp + fp),
        npv=proportion(tn, tn + fn),
        auc=_auc(pairs, name, bootstrap),
        side=Sides(
            same=same,
            opposite=opposite,
            partly=partly,
            unstated=sides["unstated"],
            agreement=proportion(same, same + opposite + partly),
        ),
    )


def _auc(pairs: Sequence[Pair], name: str, bootstrap: Callable[[], Bootstrap]) -> Estimate | None:
    scores = np.array([pair.study.findings.get(name, UNSAID).probability for pair in pairs], dtype=float)
    if (unknown := np.isnan(scores)).all():
        return None
    positive, negative = (np.array([pair.reports(name) is kind for pair in pairs]) & ~unknown for kind in (True, False))
    if min(positive.sum(), negative.sum()) < FEWEST:
        return Estimate(value=None)
    estimate = bootstrap().estimate(Ranking(scores, positive, negative))
    # Every resample of a perfect ranking is perfect, and an interval of no width would claim certainty.
    return Estimate(value=estimate.value) if estimate.low == estimate.high else estimate
