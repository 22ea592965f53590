"""One audit, from the results and the table to the files in the output folder."""

import hashlib
import json
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from tempfile import TemporaryDirectory

from radcarve.audit import cases
from radcarve.audit.comparison import Pair
from radcarve.audit.groups import find_gaps, score_groups
from radcarve.audit.matching import Match, match
from radcarve.audit.page import render_page
from radcarve.audit.results import Audit, Counts, Uncertain
from radcarve.audit.scores import score_findings, score_overall
from radcarve.audit.signed import read_signed
from radcarve.audit.sources import read_results
from radcarve.audit.studies import Study, gather
from radcarve.audit.weeks import score_weeks
from radcarve.errors import RadCarveError
from radcarve.language.vocabulary import Vocabulary
from radcarve.util.files import write_atomically
from radcarve.util.tables import sheet
from radcarve.version import __version__

RESULTS, PAGE, CASES = "audit.json", "audit.html", "cases.csv"


@dataclass(frozen=True)
class Settings:
    uncertain: Uncertain = "present"
    by: Sequence[str] = ()
    since: date | None = None
    until: date | None = None

    def covers(self, study: Study) -> bool:
        """A study with no date is in no period."""
        day = study.date
        return not (self.since or self.until) or bool(day and (self.since or day) <= day <= (self.until or day))


def run_audit(folders: Sequence[Path], table: Path, output: Path, vocabulary: Vocabulary, settings: Settings) -> Audit:
    """Compare the folders' drafts with the table's reports, and write the three files."""
    _keep_edits(output)
    notes: list[str] = []
    studies = gather((result for folder in folders for result in read_results(folder, vocabulary, notes)), vocabulary)
    matches = match(studies, read_signed(table, vocabulary))
    matches = [each for each in matches if each.study is None or settings.covers(each.study)]
    studies = [each.study for each in matches if each.study]
    findings = _findings(studies, vocabulary)
    pairs = {
        each.study: Pair(each.study, each.signed, findings, settings.uncertain)
        for each in matches
        if each.study and each.study.drafts and each.signed and not each.problem
    }
    if not pairs:
        raise RadCarveError(f"no draft could be compared with a report in {table}: {_why_none(matches)}")
    audit = _score(matches, pairs, findings, settings, notes)
    return _write(audit, cases.case_rows(matches, pairs), output)


def _findings(studies: Sequence[Study], vocabulary: Vocabulary) -> list[str]:
    """Those that the drafts assess."""
    names = sorted({name for study in studies for name in study.findings})
    if unknown := set(names) - set(map(vocabulary.family_of, vocabulary.findings)):
        raise RadCarveError(
            f"the drafts assess {min(unknown)!r}, which the vocabulary cannot read in a signed report; "
            "give --vocabulary the file that the model was trained with"
        )
    return names


def _why_none(matches: Sequence[Match]) -> str:
    drafted = [each for each in matches if each.study and each.study.drafts]
    if not drafted:
        return "the results hold no draft, or none in that period"
    if unusable := next((each for each in drafted if each.signed), None):
        return f"on line {unusable.signed and unusable.signed.row.line}, {unusable.problem}"
    study, stray = drafted[0].study, next((each for each in matches if not each.study), None)
    assert study is not None
    keys = {"accession": study.exam.accession, "study uid": study.record.study_uid, "file": next(iter(study.files), "")}
    example = ", ".join(f"the {name} {key!r}" for name, key in keys.items() if key)
    reason = f"on line {stray.signed.row.line}, {stray.problem}" if stray and stray.signed else "none is of that period"
    return f"{reason}. The first draft has {example}"


def _score(
    matches: Sequence[Match], pairs: dict[Study, Pair], findings: Sequence[str], settings: Settings, notes: list[str]
) -> Audit:
    studies, compared = [each.study for each in matches if each.study], list(pairs.values())
    days = sorted(study.date for study in studies if study.date)
    if 0 < len(days) < len(studies):
        notes.append(f"{len(studies) - len(days):,} of the studies have no date, and are in no week.")
    refusals = Counter(study.record.refusal.reason for study in studies if study.record.refusal)
    without_report = sum(bool(each.study and each.study.drafts and not each.signed) for each in matches)
    others = (name for pair in compared for name in pair.signed.findings if name not in findings and pair.reports(name))
    scores, groups = score_findings(compared, findings), score_groups(compared, findings, settings.by)
    words = sum(pair.signed.words for pair in compared)
    return Audit(
        software_version=__version__,
        models=tuple(dict.fromkeys(draft.model for study in pairs for draft in study.drafts if draft.model)),
        first_day=days[0] if days else None,
        last_day=days[-1] if days else None,
        uncertain=settings.uncertain,
        counts=Counts(
            studies=len(studies),
            compared=len(pairs),
            refused=refusals.total(),
            without_report=without_report,
            unusable_report=len(studies) - len(pairs) - refusals.total() - without_report,
            rows_without_result=len(matches) - len(studies),
        ),
        refusals=dict(refusals.most_common()),
        understood=round(sum(pair.signed.understood_words for pair in compared) / max(words, 1), 4),
        overall=score_overall(compared),
        findings=scores,
        not_assessed=dict(Counter(others).most_common()),
        groups=groups,
        gaps=find_gaps(groups, scores),
        weeks=score_weeks(studies, pairs, findings),
        notes=tuple(notes),
    )


def _keep_edits(output: Path) -> None:
    """Reviewers write their verdicts into the list of cases."""
    if not (output / CASES).is_file():
        return
    with suppress(OSError, ValueError, LookupError, TypeError):
        if (
            json.loads((output / RESULTS).read_bytes())["cases_sha256"]
            == hashlib.sha256((output / CASES).read_bytes()).hexdigest()
        ):
            return
    raise RadCarveError(f"{output / CASES} has been edited, and would be written over; move it, or choose another -o")


def _write(audit: Audit, rows: Sequence[tuple[object, ...]], output: Path) -> Audit:
    try:
        output.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(dir=output, prefix=".auditing-") as name:
            with sheet(path := Path(name, CASES), cases.HEADER) as write:
                for row in rows:
                    write(row)
            audit = audit.model_copy(update={"cases_sha256": hashlib.sha256(path.read_bytes()).hexdigest()})
            page = render_page(audit).encode()
            path.replace(output / CASES)
        write_atomically(output / RESULTS, f"{audit.model_dump_json(indent=1)}\n".encode())
        write_atomically(output / PAGE, page)
    except OSError as error:
        raise RadCarveError(f"cannot write to the output folder {output}: {error.strerror}") from None
    return audit
