import pytest

from radcarve.export.settings import ROLES, ExportSettings
from radcarve.imaging.exam import Exam
from radcarve.imaging.radiograph import ImageInfo
from radcarve.report.frontals import Frontal, with_earlier
from radcarve.report.record import Finding, ReportRecord
from tests.export.reports import MODEL


def report(image, *stated, study="2.25.1", accession="A1", model=MODEL):
    """Each of `stated` is a name, a status and perhaps a side."""
    findings = [
        Finding(probability=0.5, **dict(zip(("name", "status", "side"), each, strict=False))) for each in stated
    ]
    return ReportRecord(
        image=ImageInfo(id=f"2.25.77{image}", rows=9, columns=9, study_uid=study),
        exam=Exam(accession=accession, view="PA", series_number=1, instance_number=image),
        model=model,
        findings=findings or [Finding(name="edema", status="undecided", probability=0)],
        **{"regions": {}, "units": (), "sentences": (), "text": ""},
    )


def in_turn(*reports):
    placed = []
    for each in reports:
        stored = [Frontal.of(earlier).model_dump_json() for earlier in placed]
        placed.append(with_earlier(each, map(Frontal.model_validate_json, stored)))
    return placed


def test_the_later_one_names_the_other_and_the_difference():
    first, second = in_turn(
        report(1, ("pneumothorax", "present", "left"), ("cardiomegaly", "present")),
        report(2, ("pneumothorax", "possible", "right"), ("cardiomegaly", "possible")),
    )
    assert (first.frontal_number, first.warnings, second.frontal_number) == (1, (), 2)
    assert [(warning.code, warning.message) for warning in second.warnings] == [
        (
            "frontals-disagree",
            "This draft disagrees with the one for frontal 1 of this study (PA, series 1, instance 1). Only this draft "
            "states: possible pneumothorax, right. Only that one states: pneumothorax, left. Read both images.",
        )
    ]


@pytest.mark.parametrize(
    ("one", "other", "disagree"),
    [
        (("present", "left"), ("absent",), True),
        (("possible", "left"), ("undecided",), True),
        (("present", "left"), ("present", "both"), True),
        (("present", "left"), ("possible", "left"), False),
        (("present", "left"), ("present", None), False),
        (("absent",), ("undecided",), False),
    ],
)
def test_what_counts_as_a_disagreement(one, other, disagree):
    for first, second in ((one, other), (other, one)):
        _, later = in_turn(report(1, ("opacity", *first)), report(2, ("opacity", *second)))
        assert bool(later.warnings) == disagree


def test_a_resend_keeps_its_number_and_warnings():
    reports = [report(1), report(2, ("opacity", "present")), report(3)]
    placed = in_turn(*reports, *reports)
    assert placed[3:] == placed[:3]
    assert [(each.frontal_number, len(each.warnings)) for each in placed[:3]] == [(1, 0), (2, 1), (3, 1)]


def test_a_study_of_many_frontals_does_not_bury_the_report():
    *_, last = in_turn(*map(report, range(9)), report(9, ("opacity", "present")))
    assert (last.frontal_number, len(last.warnings)) == (10, 3)


def test_what_is_kept_of_a_frontal_holds_no_uid():
    assert "2.25" not in Frontal.of(report(1)).model_dump_json()


@pytest.mark.parametrize("numbers", [(9001, 9002, 9003, 9004), (100, 110, 120, 130), (1, 2, 3, 2**31 - 1)])
def test_no_two_frontals_share_a_series_number_or_description(numbers):
    roles = (*ROLES, "not_analysed")
    chosen = {f"{role}_series_number": number for role, number in zip(roles, numbers, strict=True)}
    settings = ExportSettings(**chosen, sr_series_description="é" * 32)
    series = [settings.series(role, frontal) for role in ROLES for frontal in range(1, 13)]
    series.append(settings.series("not_analysed"))
    assert all(len(set(column)) == len(series) for column in zip(*series, strict=True))
    assert all(0 < number < 2**31 and len(description.encode()) <= 64 for number, description in series)
