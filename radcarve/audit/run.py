"""One audit, from the sources and the signed reports to the figures and the cases."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date
from functools import cache, partial
from pathlib import Path
from typing import get_args

from radcarve.audit.cases import AuditCase, disagreements, match
from radcarve.audit.folder import AuditFolder, Fault
from radcarve.audit.groups import find_gaps, score_groups, score_weeks
from radcarve.audit.results import Adjudicated, Audit, Counts, JointAudit, Targets, Uncertain
from radcarve.audit.scores import RESAMPLES, ComparedStudy, Outcomes, pair_models
from radcarve.audit.sources import AuditedModel, SignedReport, read_signed, read_sources
from radcarve.audit.studies import STATED, AuditedStudy, Said
from radcarve.errors import RadCarveError
from radcarve.language.vocabulary import Vocabulary
from radcarve.report.findings_table import ABNORMAL
from radcarve.scoring.statistics import Bootstrap
from radcarve.scoring.wording import plural
from radcarve.version import __version__

_NOT_SHARED = "another model has no draft of it"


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
    thresholds: Mapping[str, float]
    """From which a findings table states each finding."""

    def covers(self, day: date | None) -> bool:
        """A study with no date is in no period."""
        return not (self.since or self.until) or bool(day and (self.since or day) <= day <= (self.until or day))

    def compare(self, study: AuditedStudy, signed: SignedReport) -> ComparedStudy:
        return ComparedStudy.of(study, signed, self.uncertain, self.vocabulary)


def run_audit(
    sources: Sequence[Path], table: Path, output: Path, verdict_files: Sequence[Path], settings: AuditSettings
) -> JointAudit:
    """Compare each model in the sources with the table's reports, and write the audit's folder."""
    folder, notes = AuditFolder(output, verdict_files), list[str]()
    models = read_sources(sources, settings.vocabulary, settings.prefix, settings.thresholds)
    reports = read_signed(table, settings.vocabulary, settings.prefix, notes)
    matched = [match(model, reports, settings.prefix, settings.covers) for model in models]
    shared = [report for report in reports if all(report in pairs for pairs, _ in matched)]

    outcomes, audits, cases = {}, {}, list[AuditCase]()
    bootstraps = cache(partial(Bootstrap, resamples=RESAMPLES))
    for model, (pairs, left_out) in zip(models, matched, strict=True):
        if not pairs:
            why = _why(left_out)
            raise RadCarveError(f"no draft in {model.source} could be compared with a report in {table}: {why}")
        # Models that share no study are each scored on their own.
        compared = [settings.compare(pairs.pop(signed), signed) for signed in shared or list(pairs)]
        left_out += (AuditCase("not shared", model.name, pairs[each], each, note=_NOT_SHARED) for each in pairs)
        own = Outcomes(compared, _assessed(model, compared, settings.vocabulary), bootstraps(len(compared)))
        outcomes[model.name], audits[model.name] = own, _score(model, own, left_out, settings, notes)
        cases += (case for each in compared for case in disagreements(model.name, each, own.columns))
        cases += left_out
    cases.sort(key=AuditCase.rank)

    reviewed = _after_review(outcomes, cases, folder, settings)
    for name, own in reviewed.items():
        verdicts = [folder.judgement(case.id).verdict for case in cases if case.id and case.model == name]
        counts = {fault: verdicts.count(fault) for fault in get_args(Fault)}
        figures = Adjudicated(disagreements=len(verdicts), verdicts=counts, **own.figures())
        audits[name] = audits[name].model_copy(update={"adjudicated": figures})

    differences = tuple(pair_models(outcomes)) if shared else ()
    wins = Counter({"better": each.first, "worse": each.second}.get(each.verdict) for each in differences)
    joint = JointAudit(
        software_version=__version__,
        best=next((name for name in audits if wins[name] == len(audits) - 1 > 0), None),
        differences=differences,
        adjudicated_differences=tuple(pair_models(reviewed)) if shared else (),
        models=audits,
    )
    folder.write(joint, cases, settings.vocabulary)
    return joint


def _why(left_out: Sequence[AuditCase]) -> str:
    first = {case.kind: case for case in reversed(left_out)}
    if (case := first.get("unusable report")) and case.signed:
        return f"in row {case.signed.row.line}, {case.note}"
    if not (case := first.get("no signed report")) or not case.study:
        return "the results hold no draft, or none in that period. A study with no date is in no period"
    stray, keys = first.get("no result"), case.study.lead.keys
    shown = [column for column in ("accession", "study uid", "image") if column in keys] or keys
    example = ", ".join(f"the {column} {keys[column]!r}" for column in shown)
    reason = f"in row {stray.signed.row.line}, {stray.note}" if stray and stray.signed else "none is of that period"
    return f"{reason}. The first draft has {example}"


def _assessed(model: AuditedModel, compared: Sequence[ComparedStudy], vocabulary: Vocabulary) -> list[str]:
    assessed = {name for study in model.studies for name in study.findings} - {ABNORMAL}
    if model.is_free_text:
        assessed |= {name for each in compared for name in each.comparison.missed}
    if unknown := assessed - set(map(vocabulary.family_of, vocabulary.findings)):
        raise RadCarveError(
            f"the drafts assess {min(unknown)!r}, which the vocabulary cannot read in a signed report; "
            "give --vocabulary the file that the model was trained with"
        )
    return sorted(assessed & (compared[0].signed.labelled or assessed))


def _score(
    model: AuditedModel, outcomes: Outcomes, left_out: Sequence[AuditCase], settings: AuditSettings, notes: list[str]
) -> Audit:
    compared, kinds, notes = outcomes.studies, Counter(case.kind for case in left_out), [*notes, *model.notes]
    studies = [*(each.study for each in compared), *(case.study for case in left_out if case.study)]
    days = sorted(study.lead.date for study in studies if study.lead.date)
    if 0 < len(days) < len(studies):
        notes.append(f"{len(studies) - len(days):,} of the studies of {model.name} have no date, and are in no week.")
    if model.is_long and kinds["no result"]:
        notes.append(
            f"{model.name} has no row for {plural(kinds['no result'], 'signed report')}. If it lists only "
            "what was detected, its misses are understated: give each other image a row with an empty finding."
        )
    unassessed = Counter(name for each in compared for name in each.comparison.missed if name not in outcomes.columns)
    figures, groups = outcomes.figures(), score_groups(outcomes, settings.by)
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
            refused=kinds["no draft"],
            without_report=kinds["no signed report"],
            unusable_report=kinds["unusable report"],
            rows_without_result=kinds["no result"],
        ),
        not_shared=kinds["not shared"],
        refusals=dict(Counter(study.lead.refusal.reason for study in studies if study.lead.refusal).most_common()),
        trained_on=sum(any(draft.trained_on for draft in each.study.drafts) for each in compared),
        understood=round(sum(each.signed.understood_words for each in compared) / words, 4) if words else 1,
        **figures,
        not_assessed=dict(sorted(unassessed.items(), key=lambda item: (-item[1], item[0]))),
        targets=settings.targets,
        curves={name: curve for name, each in outcomes.columns.items() if (curve := each.curve(settings.targets))},
        groups=groups,
        gaps=find_gaps(groups, figures["findings"]),
        weeks=tuple(score_weeks(studies, outcomes)),
        notes=tuple(notes),
    )


def _after_review(
    outcomes: Mapping[str, Outcomes], cases: Sequence[AuditCase], folder: AuditFolder, settings: AuditSettings
) -> dict[str, Outcomes]:
    """Where the signed report or its reading was wrong, the draft's statement becomes the reference for every model."""
    if not any(folder.judgement(case.id).verdict for case in cases):
        return {}
    reference = {each.signed: each.signed for own in outcomes.values() for each in own.studies}
    for case in reversed(cases):  # So that the worst has the last word.
        if case.signed and folder.judgement(case.id).verdict in ("report", "reading"):
            said = Said("present", case.drafted.side) if case.drafted.status in STATED else Said("absent")
            findings = {**reference[case.signed].findings, case.finding: said}
            reference[case.signed] = replace(case.signed, findings=findings)
    reviewed = {}
    for name, own in outcomes.items():
        compared = [settings.compare(each.study, reference[each.signed]) for each in own.studies]
        reviewed[name] = Outcomes(compared, own.columns, own.bootstrap)
    return reviewed
