"""A report built by hand, with boxes near the anatomy of pydicom-data's RG1."""

from radcarve.imaging.exam import Exam
from radcarve.imaging.radiograph import Notice
from radcarve.report.record import DetectedRegion, Finding, ModelInfo, ReportRecord, Sentence, Unit, Withheld
from radcarve.report.stated import NEEDS_REVIEW

MODEL = ModelInfo(name="synthetic", version="1.2", sha256="ab12" * 16)
FRACTIONS = {
    "right lung": (0.09, 0.10, 0.47, 0.72),
    "left lung": (0.55, 0.10, 0.93, 0.76),
    "right lower lung zone": (0.09, 0.52, 0.44, 0.72),
    "right costophrenic angle": (0.06, 0.66, 0.17, 0.76),
    "left apical zone": (0.56, 0.10, 0.80, 0.23),
    "cardiac silhouette": (0.39, 0.45, 0.74, 0.72),
    "upper mediastinum": (0.42, 0.15, 0.62, 0.44),
}
LESIONS = {
    "nodule or mass": [(0.18, 0.30, 0.34, 0.44), (0.70, 0.40, 0.80, 0.49)],
    "pneumothorax": [(0.62, 0.12, 0.82, 0.26)],
    "edema": [(0.20, 0.55, 0.35, 0.65)],
    "opacity": [(0.70, 0.58, 0.85, 0.68)],
    "cardiomegaly": [],
}
SENTENCES = (
    Sentence(text="Heart size is within normal limits.", units=(4,)),
    Sentence(text="No pneumothorax is seen.", units=(1, 2)),
    Sentence(text="The lungs are well expanded.", units=(1,)),
    Sentence(text="There is a small right effusion.", units=(2,)),
)
UNITS = (
    Unit(id=1, regions=("right lung", "left lung"), existence=0.9, text="No pneumothorax is seen."),
    Unit(id=2, regions=("right lower lung zone", "right costophrenic angle"), existence=0.7, text="Effusion."),
    Unit(id=4, regions=("upper mediastinum", "cardiac silhouette"), existence=0.8, text="Normal heart."),
)


def make_report(radiograph, **changes):
    size = (radiograph.info.columns, radiograph.info.rows) * 2
    fields = {
        "image": radiograph.info,
        "exam": Exam.of(radiograph.header),
        "model": MODEL,
        "regions": {
            name: DetectedRegion(box=tuple(round(f * s, 1) for f, s in zip(box, size, strict=True)), score=0.9)
            for name, box in FRACTIONS.items()
        },
        "units": UNITS,
        "sentences": SENTENCES,
        "review_regions": ("left apical zone",),
        "not_assessed": ("nodule", "rib fracture"),
        "withheld": (Withheld(text="Unchanged from before.", unit=1, rule="comparison"),),
        "warnings": (Notice(code="ap-view", message="The heart size is magnified."), *radiograph.warnings),
    } | changes
    return ReportRecord(text=" ".join(sentence.text for sentence in fields["sentences"]), **fields)


def measurable(radiograph):
    """The changes for a report with both costophrenic angles, and so with a cardiothoracic ratio: 0.35 / 0.84."""
    regions = make_report(radiograph).regions
    return {"regions": regions | {"left costophrenic angle": regions["left lung"]}}


def with_lesions(radiograph):
    """The changes for a report with a finding of each status, and two sentences that share a two-sided unit."""
    size = (radiograph.info.columns, radiograph.info.rows) * 2

    def finding(name, status, side, regions):
        boxes = [tuple(round(f * s, 1) for f, s in zip(box, size, strict=True)) for box in LESIONS[name]]
        return Finding(name=name, status=status, probability=0.5, side=side, regions=regions, boxes=boxes)

    return {
        "findings": (
            finding("pneumothorax", "possible", "left", ("left apical zone",)),
            finding("edema", "undecided", "right", ("right lung",)),
            finding("nodule or mass", "present", "both", ("right lung", "left lung")),
            finding("opacity", "absent", None, ()),
            finding("cardiomegaly", "present", None, ("cardiac silhouette",)),
        ),
        "sentences": (
            Sentence(text="Nodules in both lungs.", units=(1,), regions=("right lung", "left lung")),
            Sentence(text="Possible left pneumothorax.", units=(1,), regions=("left lung",), rule="finding"),
            Sentence(text="The heart is enlarged.", units=(4,), regions=("cardiac silhouette",)),
        ),
    }


def normal(radiograph):
    """The changes for the report of a normal PA film, with a ratio."""
    sentences = (
        Sentence(text="Heart size is normal.", units=(4,), regions=("cardiac silhouette",)),
        Sentence(text="No pleural effusion.", units=(2,), regions=("right costophrenic angle",)),
        Sentence(text="No consolidation.", units=(1,)),
    )
    return measurable(radiograph) | {"sentences": sentences, "review_regions": (), "not_assessed": (), "warnings": ()}


def review_of_one_lung():
    """The changes for a report whose one doubted unit has both lungs, though only the right needs review."""
    sentence = Sentence(text="The right lung needs review.", units=(1,), rule=NEEDS_REVIEW)
    units = (UNITS[0].model_copy(update={"needs_review": True}), *UNITS[1:])
    warnings = (Notice(code=NEEDS_REVIEW, message=sentence.text),)
    return {"sentences": (sentence,), "units": units, "review_regions": ("right lung",), "warnings": warnings}
