"""What is known of one image apart from the generator's text: the evidence that the safety rules hold the text to."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field, replace
from typing import Literal

from radcarve.anatomy.pruning import with_parents
from radcarve.anatomy.regions import HEART, SIDES, RegionSet
from radcarve.imaging.visibility import Visibility
from radcarve.language.reading import Mention, joint_side
from radcarve.language.vocabulary import Vocabulary

CallSide = Literal["right", "left", "both"] | None

_OUTLINED = frozenset({HEART, "aortic arch"})
_WHITENING = ("opacity", "pleural effusion")
"""What can make a lung white. Beside one the heart's border may be hidden, even if the pixels do not show that."""


def is_lesion(name: str, vocabulary: Vocabulary) -> bool:
    """A finding in one place of a lung or its pleura."""
    return name in vocabulary.findings and vocabulary.findings[name].lung and vocabulary.findings[name].sided


def needs_outline(finding: str, regions: RegionSet, vocabulary: Vocabulary) -> bool:
    """Whether it is seen only by the heart's or the aorta's outline against the lungs, which a white lung hides."""
    return regions <= _OUTLINED and not (finding in vocabulary.findings and vocabulary.findings[finding].sided)


@dataclass(frozen=True)
class Call:
    """A finding that the text must state."""

    finding: str
    side: CallSide
    """None when the evidence supports no side, which must then go unsaid."""
    regions: RegionSet
    """Where it is, pruned. Both sides' regions when the side is None."""
    possible: bool = False
    """The evidence for it is weaker, and the text must say so."""

    @property
    def mention(self) -> Mention:
        return Mention(self.finding, "possible" if self.possible else "present", self.side, self.regions)


@dataclass(frozen=True)
class Assessment:
    """The conclusions of a finding head or of another model, if any, with what the image shows and the site allows."""

    calls: tuple[Call, ...] = ()
    review_regions: RegionSet = frozenset()
    """Regions that look abnormal though no call explains it, or unlike anything in training."""
    ruled_out: frozenset[str] | None = None
    """The findings that the text may deny. None leaves that to the generator, as the paper does."""
    visibility: Visibility = field(default_factory=Visibility)
    never_state: frozenset[str] = frozenset()
    """The findings, or families of them, that the site wants neither stated nor denied."""
    has_head: bool = False
    """The text may state the calls and nothing else. Otherwise the generator decides what is present."""
    is_outside: bool = False
    """They are another model's. The pixels then change no call, and whatever is ruled out is denied."""

    def given(self, visibility: Visibility, vocabulary: Vocabulary, never_state: Collection[str] = ()) -> "Assessment":
        """This assessment with what the pixels show. A white lung is an opacity, whatever the head scored."""
        calls, review = self.calls, self.review_regions
        if visibility.white_lung and not self.is_outside:
            seen = (call for call in calls if not needs_outline(call.finding, call.regions, vocabulary))
            calls = tuple(call for call in seen if call.finding != "opacity")
            if "opacity" not in never_state:
                calls = (opacity := self._white_lung_call(visibility), *calls)
                review = frozenset(each for each in review if not with_parents(frozenset([each])) & opacity.regions)
        if any(vocabulary.is_among(call.finding, _WHITENING) and not call.possible for call in calls):
            visibility = replace(visibility, hidden=visibility.hidden | {HEART})
        return replace(
            self, calls=calls, review_regions=review, visibility=visibility, never_state=frozenset(never_state)
        )

    def beside(self, written: Iterable[Mention], vocabulary: Vocabulary) -> "Assessment":
        """With no head, a white lung whose opacity or effusion is `written` is marked for review, not said twice."""
        side = self.visibility.white_lung
        own = (each for each in written if each.status == "present" and each.side in (side, "both"))
        if not side or not any(vocabulary.is_among(each.finding, _WHITENING) for each in own):
            return self
        return replace(self, calls=(), review_regions=self.review_regions | {f"{side} lung"})

    def _white_lung_call(self, visibility: Visibility) -> Call:
        """It takes in an opacity that the head has put on the other side."""
        called = next((call.side for call in self.calls if call.finding == "opacity"), None)
        sides = [side for side in SIDES if side == visibility.white_lung or called in (side, "both")]
        return Call("opacity", joint_side(sides), frozenset(f"{side} lung" for side in sides))
