"""Another model's findings, tied to the regions of one image. Nothing is said of where one lies beyond what it gave."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from radcarve.anatomy.boxes import area, common_area
from radcarve.anatomy.pruning import prune
from radcarve.anatomy.regions import LUNGS, SIDES, Box, RegionSet, ordered, side_of
from radcarve.errors import InputRejected
from radcarve.findings.scores import ZONES, nameable
from radcarve.imaging.preprocess import Frame
from radcarve.imaging.radiograph import ImageInfo, Notice
from radcarve.imaging.visibility import midline
from radcarve.language.reading import joint_side
from radcarve.language.vocabulary import FindingEntry, Vocabulary
from radcarve.report.findings_table import ABNORMAL, THRESHOLD, ListedFinding
from radcarve.report.outside import OutsideFindings
from radcarve.report.site import Site
from radcarve.report.stated import Finding
from radcarve.safety.assessment import Assessment, Call, CallSide
from radcarve.safety.wording import lies_in_lung

UNKNOWN_FINDING = "unknown-finding"
"""The code of the warning that the other model reports something for which there is no sentence."""
_OVERSHOOT = 0.05
"""How far a box may pass the image's edge, as a share of the image's size."""
_ON_ONE_SIDE = 2 / 3
"""The share of a box's width that must lie on one side of the midline for the box to give that side."""
_IN_A_ZONE = 1 / 4
"""The share of a box that a lung zone must hold to be named."""
_OF_STUDY = Notice(
    code="study-findings",
    message="These findings were given for the whole study, and may have been seen on another of its images.",
)


@dataclass(frozen=True)
class Placed:
    """They answer the same questions as the finding head's `Scores`."""

    assessment: Assessment
    scored: tuple[Finding, ...]
    detectable: tuple[str, ...]
    warnings: tuple[Notice, ...]
    unfamiliarity = None

    def assess(self) -> Assessment:
        return self.assessment

    def findings(self, calls: Sequence[Call], frame: Frame) -> Sequence[Finding]:
        return self.scored

    def probabilities_in(self, regions: RegionSet) -> dict[str, float]:
        """None: its probabilities are of the whole image."""
        return {}


def place(
    outside: OutsideFindings, image: ImageInfo, regions: Mapping[str, Box], site: Site, vocabulary: Vocabulary
) -> Placed:
    """The calls, denials and boxes that follow from them. Raises InputRejected for a box that is not in the image."""

    def setting(values: Mapping[str, float], name: str, default: float) -> float:
        return values.get(name, values.get(vocabulary.family_of(name), default))

    def is_allowed(name: str) -> bool:
        return name != ABNORMAL and not vocabulary.is_among(name, site.never_state)

    def is_low(each: ListedFinding, name: str) -> bool:
        score = each.probability if each.probability is not None else float(each.status != "absent")
        return not each.is_stated and score < setting(site.deny_below, name, 0)

    def is_ruled_out(name: str) -> bool:
        """It takes a low score on both sides, and none but low ones for its kinds and for its whole family."""
        sides = {each.side for each in listed if each.name == name}
        kin = (
            each for each in listed if vocabulary.is_among(each.name, [name]) or vocabulary.is_among(name, [each.name])
        )
        return bool(sides & {None, "both"} or sides >= {*SIDES}) and all(is_low(each, name) for each in kin)

    listed = [each.decided(setting(site.thresholds, each.name, THRESHOLD)) for each in outside.listed]
    chest, calls, scored, warnings = _Chest(image, regions), list[Call](), [], [_OF_STUDY] * outside.of_study
    for name in filter(is_allowed, dict.fromkeys(each.name for each in listed)):
        entry, own = vocabulary.findings[name], [each for each in listed if each.name == name]
        stated = [each._replace(boxes=()) if outside.of_study else each for each in own if each.is_stated]
        lesions = [chest.check(each, entry, warnings) for each in stated]
        calls += (made := list(chest.calls(lesions, entry)))
        probability = max((each.probability for each in own if each.probability is not None), default=None)
        scored.append(
            Finding(
                name=name,
                status="undecided",
                probability=probability and round(probability, 4),
                regions=ordered(region for call in made for region in call.regions),
                boxes=tuple(dict.fromkeys(box for each in lesions for box in each.boxes)),
            )
        )
    unnamed = list(dict.fromkeys(outside.unknown))
    if not any(each.is_stated for each in listed if each.name != ABNORMAL):
        unnamed = unnamed or ["an abnormality that it does not name" for each in listed if each.is_stated][:1]
    if unnamed:
        message = f"{outside.model.name} also reports what this draft cannot state: {', '.join(unnamed)}."
        warnings.append(Notice(code=UNKNOWN_FINDING, message=message))
    # What the draft cannot state must not be drowned in denials, and a study's low score may be another image's.
    denied = () if unnamed or outside.of_study else tuple(filter(is_ruled_out, (each.name for each in scored)))
    assessment = Assessment(tuple(calls), ruled_out=frozenset(denied), has_head=True, is_outside=True)
    detectable = tuple(filter(is_allowed, outside.detectable))
    return Placed(assessment, tuple(scored), detectable, tuple(dict.fromkeys(warnings)))


@dataclass(frozen=True)
class _Chest:
    """The anatomy against which a lesion's box is read."""

    image: ImageInfo
    regions: Mapping[str, Box]

    def check(self, lesion: ListedFinding, entry: FindingEntry, warnings: list[Notice]) -> ListedFinding:
        """With the side that its box shows. What is in doubt is left out, with a warning."""
        side = lesion.side if entry.sided or any(map(side_of, entry.regions)) else None
        boxes = tuple(self._clipped(box, lesion.name) for box in lesion.boxes if area(box))
        shown = joint_side(map(self._side_of, boxes)) if entry.sided else None
        if not all(self._is_near(box, entry) for box in boxes):
            problem = "a box that lies away from its anatomy. The box is left out"
        elif {side, shown} == {*SIDES}:
            problem, side = "one side, and a box on the other. Both are left out: look at each side", None
        else:
            return lesion._replace(side=side or shown, boxes=boxes)
        warnings.append(Notice(code="doubtful-box", message=f"The {lesion.name} was given with {problem}."))
        return lesion._replace(side=side, boxes=())

    def calls(self, lesions: Sequence[ListedFinding], entry: FindingEntry) -> Iterator[Call]:
        """One for a finding's sure lesions, and one for the possible ones where they add a side."""
        said: CallSide = None
        for status in ("present", "possible"):
            own = [each for each in lesions if each.status == status]
            side = joint_side(each.side for each in own)
            if own and (len(own) == len(lesions) or status == "present" or joint_side([said, side]) != said):
                call = Call(own[0].name, side, frozenset(), status == "possible")
                yield replace(call, regions=self._regions(call, own, entry))
                said = side

    def _regions(self, call: Call, lesions: Sequence[ListedFinding], entry: FindingEntry) -> RegionSet:
        """Wherever the finding may be on the call's sides, unless each lesion has a box that says more."""
        # A lung stands for its half of the chest, in which a fracture or a device may lie anywhere.
        roams = entry.has_variable_site and entry.sided
        sides = (call.side,) if call.side in SIDES else SIDES
        own = {region for region in (*entry.regions, *(LUNGS if roams else ())) if side_of(region) in (None, *sides)}
        anywhere = frozenset(filter(side_of, own) if call.side and roams else own)
        boxes = [box for each in lesions for box in each.boxes] if all(each.boxes for each in lesions) else []
        if lies_in_lung(call.finding):
            held = [self._zones(box, [f"{side} {zone}" for side in sides for zone in ZONES]) for box in boxes]
            return nameable(call.side, frozenset[str]().union(*held) if held and all(held) else anywhere)
        touched = frozenset(region for region in own for box in boxes if self._share(box, region) >= _IN_A_ZONE)
        fits = {*map(side_of, touched)} >= {*sides} if call.side else {*map(side_of, touched)} == {None}
        return prune(touched if roams and fits else anywhere)

    def _zones(self, box: Box, zones: Sequence[str]) -> set[str]:
        """Zones overlap, and a lesion that is small beside them is put in the nearest alone."""
        held = {zone: self.regions[zone] for zone in zones if self._share(box, zone) >= _IN_A_ZONE}
        is_small = all(2 * (box[3] - box[1]) < own[3] - own[1] for own in held.values())
        if is_small and len({*map(side_of, held)}) == 1:
            return {min(held, key=lambda zone: abs(held[zone][1] + held[zone][3] - box[1] - box[3]))}
        return set(held)

    def _clipped(self, box: Box, finding: str) -> Box:
        sizes = (self.image.columns, self.image.rows) * 2
        if max(box) <= 1 or not all(
            -_OVERSHOOT <= at / size <= 1 + _OVERSHOOT for at, size in zip(box, sizes, strict=True)
        ):
            message = f"the box of the {finding} is not in the pixels of this image, which has {sizes[0]} × {sizes[1]}"
            raise InputRejected("bad-findings", message, failed=True)
        x0, y0, x1, y1 = (round(min(max(at, 0), size), 1) for at, size in zip(box, sizes, strict=True))
        return x0, y0, x1, y1

    def _side_of(self, box: Box) -> CallSide:
        """Both if it takes in the middle of each lung. None if it lies over the spine, or the midline is not known."""
        (x0, _, x1, _), middle = box, midline(self.regions)
        centres = [(own[0] + own[2]) / 2 for lung in LUNGS if (own := self.regions.get(lung))]
        if len(centres) == 2 and all(x0 < centre < x1 for centre in centres):
            return "both"
        spine = self.regions.get("spine")
        if middle is None or (spine and x0 < middle < x1 and spine[0] < (x0 + x1) / 2 < spine[2]):
            return None
        width = _ON_ONE_SIDE * (x1 - x0)
        return "right" if middle - x0 >= width else "left" if x1 - middle >= width else None

    def _is_near(self, box: Box, entry: FindingEntry) -> bool:
        """A box in the wrong scale usually falls in a corner of the image, where it would give the wrong side."""
        inside = entry.lung and self.regions.keys() >= LUNGS
        return not inside or any(common_area(box, own) for own in self.regions.values())

    def _share(self, box: Box, region: str) -> float:
        return common_area(box, self.regions[region]) / (area(box) or 1) if region in self.regions else 0
