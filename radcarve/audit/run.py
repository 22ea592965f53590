"""One audit, from the sources and the signed reports to the figures and the cases."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from functools import cache
from pathlib import Path
from typing import get_args

from radcarve.audit.cases import AuditCase, Fault, Judgement, corrected_reports, disagreements, not_compared
from radcarve.audit.folder import AuditFolder
from radcarve.audit.groups import find_gaps, score_groups
from radcarve.audit.results import Adjudicated, Audit, Counts, JointAudit, PairedModels, Targets, Uncertain
from radcarve.audit.scores import RESAMPLES, ComparedStudy, Outcomes, pair_models
from radcarve.audit.signed import Match, SignedReport, match, read_signed
from radcarve.audit.sources import AuditedModel, read_sources
from radcarve.audit.studies import AuditedStudy
from radcarve.audit.weeks import score_weeks
from radcarve.errors import RadCarveError
from radcarve.language.vocabulary import Vocabulary
from radcarve.report.findings_table import ABNORMAL
from radcarve.scoring.statistics import Bootstrap
from radcarve.scoring.wording import plural
from radcarve.version import __version__


@dataclass(frozen=True)
class AuditSettings:
    """The choices of one audit."""

    vocabulary: Vocabulary
    uncertain: Uncertain
    by: Sequence[str]
    since: date | None
    until: date | None
    prefix: str
    """What stands before an accession number in some sources and not in others."""
    targets: Targets
    thresholds: Mapping[str, float] = field(default_factory=dict)
    """From which a findings table states each finding."""

    def covers(self, study: AuditedStudy) -> bool:
        """A study with no date is in no period."""
        day = study.lead.date
        return not (self.since or self.until) or bool(day and (self.since or day) <= day <= (self.until or day))


def run_audit(
    sources: Sequence[Path], table: Path, output: Path, verdict_files: Sequence[Path], settings: AuditSettings
) -> JointAudit:
    """Compare each model in the sources with the table's reports, and write the audit's folder."""
    folder = AuditFolder(output, verdict_files)
    models = read_sources(sources, settings.vocabulary, settings.prefix, settings.thresholds)
    notes: list[str] = []
    reports = read_signed(table, settings.vocabulary, settings.prefix, notes)
    matches = {model: _match(model, reports, table, settings) for model in models}
    comparable = [{each.signed for each in own if each.can_be_compared} for own in matches.values()]
    shared = [report for report in reports if all(report in own for own in comparable)]
    outcomes = {model.name: _outcomes(model, matches[model], shared, settings) for model in models}
    cases = [case for model in models for case in _cases(model.name, matches[model], outcomes[model.name])]
    cases.sort(key=AuditCase.rank)

    bootstraps = cache(lambda studies: Bootstrap(studies, resamples=RESAMPLES))
    audits = {}
    for model in models:
        own = outcomes[model.name]
        audits[model.name] = _score(model, matches[model], own, bootstraps(len(own.studies)), settings, notes)
    differences = tuple(pair_models(outcomes, bootstraps(len(shared)))) if shared else ()
    adjudicated: tuple[PairedModels, ...] = ()
    if any(_verdict(case, folder.verdicts) for case in cases):
        corrected = corrected_reports(cases, folder.verdicts)
        outcomes = {name: _corrected(own, corrected, settings) for name, own in outcomes.items()}
        adjudicated = tuple(pair_models(outcomes, bootstraps(len(shared)))) if shared else ()
        for name, own in outcomes.items():
            verdicts = [_verdict(case, folder.verdicts) for case in cases if case.id and case.model == name]
            figures = _adjudicated(own, verdicts, bootstraps(len(own.studies)))
            audits[name] = audits[name].model_copy(update={"adjudicated": figures})
    joint = JointAudit(
        software_version=__version__,
        best=_best(list(audits), differences),
        differences=differences,
        adjudicated_differences=adjudicated,
        models=audits,
    )
    folder.write(joint, cases, settings.vocabulary)
    return joint


def _match(model: AuditedModel, reports: Sequence[SignedReport], table: Path, settings: AuditSettings) -> list[Match]:
    matches = match(model.studies, reports, settings.prefix)
    matches = [each for each in matches if each.study is None or settings.covers(each.study)]
    if not any(each.can_be_compared for each in matches):
        raise RadCarveError(f"no draft in {model.source} could be compared with a report in {table}: {_why(matches)}")
    return matches


def _why(matches: Sequence[Match]) -> str:
    drafted = [(each.study, each) for each in matches if each.study and each.study.drafts]
    if not drafted:
        return "the results hold no draft, or none in that period. A study with no date is in no period"
    if unusable := next((each for _, each in drafted if each.signed), None):
        return f"in row {unusable.signed and unusable.signed.row.line}, {unusable.problem}"
    stray, keys = next((each for each in matches if not each.study), None), drafted[0][0].lead.keys
    shown = [column for column in ("accession", "study uid", "image") if column in keys] or keys
    example = ", ".join(f"the {column} {keys[column]!r}" for column in shown)
    reason = f"in row {stray.signed.row.line}, {stray.problem}" if stray and stray.signed else "none is of that period"
    return f"{reason}. The first draft has {example}"


def _outcomes(
    model: AuditedModel, matches: Sequence[Match], shared: Sequence[SignedReport], settings: AuditSettings
) -> Outcomes:
    """On the studies that all the models share or, if they share none, on its own."""
    vocabulary = settings.vocabulary
    studies = {each.signed: each.study for each in matches if each.can_be_compared and each.signed and each.study}
    compared = [ComparedStudy.of(studies[each], each, settings.uncertain, vocabulary) for each in shared or studies]
    assessed = {name for study in model.studies for name in study.findings} - {ABNORMAL}
    if model.is_free_text:
        assessed |= {name for each in compared for name in each.comparison.missed}
    if unknown := assessed - set(map(vocabulary.family_of, vocabulary.findings)):
        raise RadCarveError(
            f"the drafts assess {min(unknown)!r}, which the vocabulary cannot read in a signed report; "
            "give --vocabulary the file that the model was trained with"
        )
    return Outcomes(compared, sorted(assessed & (compared[0].signed.labelled or assessed)))


def _cases(name: str, matches: Sequence[Match], outcomes: Outcomes) -> list[AuditCase]:
    compared = {each.study for each in outcomes.studies}
    found = [case for each in outcomes.studies for case in disagreements(name, each, outcomes.assessed)]
    return found + [not_compared(name, each) for each in matches if each.study not in compared]


def _score(
    model: AuditedModel,
    matches: Sequence[Match],
    outcomes: Outcomes,
    bootstrap: Bootstrap,
    settings: AuditSettings,
    notes: Sequence[str],
) -> Audit:
    studies, compared = [each.study for each in matches if each.study], outcomes.studies
    days, notes = sorted(study.lead.date for study in studies if study.lead.date), [*notes, *model.notes]
    if 0 < len(days) < len(studies):
        notes.append(f"{len(studies) - len(days):,} of the studies of {model.name} have no date, and are in no week.")
    if model.is_long and len(matches) > len(studies):
        notes.append(
            f"{model.name} has no row for {plural(len(matches) - len(studies), 'signed report')}. If it lists only "
            "what was detected, its misses are understated: give each other image a row with an empty finding."
        )
    refusals = Counter(study.lead.refusal.reason for study in studies if study.lead.refusal)
    without_report = sum(bool(each.study and each.study.drafts and not each.signed) for each in matches)
    comparable = sum(each.can_be_compared for each in matches)
    unassessed = Counter(name for each in compared for name in each.comparison.missed if name not in outcomes.columns)
    scores, groups = outcomes.scores(bootstrap), score_groups(outcomes, settings.by)
    words = sum(each.signed.words for each in compared)
    return Audit(
        software_version=__version__,
        models=tuple(dict.fromkeys(draft.model for each in compared for draft in each.study.drafts if draft.model)),
        first_day=days[0] if days else None,
        last_day=days[-1] if days else None,
        uncertain=settings.uncertain,
        counts=Counts(
            studies=len(studies),
            compared=len(compared),
            refused=refusals.total(),
            without_report=without_report,
            unusable_report=len(studies) - comparable - refusals.total() - without_report,
            rows_without_result=len(matches) - len(studies),
        ),
        not_shared=comparable - len(compared),
        refusals=dict(refusals.most_common()),
        trained_on=sum(any(draft.trained_on for draft in each.study.drafts) for each in compared),
        understood=round(sum(each.signed.understood_words for each in compared) / words, 4) if words else 1,
        overall=outcomes.overall(bootstrap),
        abnormal=outcomes.abnormal.score(bootstrap),
        findings=scores,
        not_assessed=dict(sorted(unassessed.items(), key=lambda item: (-item[1], item[0]))),
        targets=settings.targets,
        curves={name: curve for name, each in outcomes.columns.items() if (curve := each.curve(settings.targets))},
        groups=groups,
        gaps=find_gaps(groups, scores),
        weeks=score_weeks(studies, {each.study: each for each in compared}, outcomes.assessed),
        notes=tuple(notes),
    )


def _best(names: Sequence[str], differences: Sequence[PairedModels]) -> str | None:
    wins = Counter({"better": each.first, "worse": each.second}.get(each.verdict) for each in differences)
    return next((name for name in names if wins[name] == len(names) - 1 > 0), None)


def _verdict(case: AuditCase, verdicts: Mapping[str, Judgement]) -> str | None:
    return verdicts[case.id].verdict if case.id in verdicts else None


def _corrected(outcomes: Outcomes, corrected: Mapping[SignedReport, SignedReport], settings: AuditSettings) -> Outcomes:
    studies = [
        ComparedStudy.of(each.study, corrected[each.signed], settings.uncertain, settings.vocabulary)
        if each.signed in corrected
        else each
        for each in outcomes.studies
    ]
    return replace(outcomes, studies=studies)


def _adjudicated(outcomes: Outcomes, verdicts: Sequence[str | None], bootstrap: Bootstrap) -> Adjudicated:
    return Adjudicated(
        disagreements=len(verdicts),
        verdicts={fault: verdicts.count(fault) for fault in get_args(Fault)},
        overall=outcomes.overall(bootstrap),
        abnormal=outcomes.abnormal.score(bootstrap),
        findings=outcomes.scores(bootstrap),
    )
