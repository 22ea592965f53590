from radcarve.imaging.visibility import Visibility
from radcarve.report.record import Unit
from radcarve.safety.assembly import AssemblyConfig, assemble
from radcarve.safety.assessment import Assessment
from tests.language.helper import VOCABULARY

LUNGS = ("right lung", "left lung")
ANGLES = ("right costophrenic angle", "left costophrenic angle")
HEART = ("cardiac silhouette",)


def assembled(*written, assessment=None, similarity=None, shows=None, never_state=(), **config):
    """Assembles (regions, text) pairs, as units numbered from 1."""
    units = [Unit(id=at, regions=regions, existence=0.9, text=text) for at, (regions, text) in enumerate(written, 1)]
    assessment = (assessment or Assessment()).given(shows or Visibility(), VOCABULARY, never_state)
    return assemble(units, VOCABULARY, AssemblyConfig(**config), assessment, similarity)


def texts(assembly):
    return [sentence.text for sentence in assembly.sentences]


def rules(assembly):
    return [each.rule for each in assembly.withheld]


def flagged(assembly):
    return {unit.id for unit in assembly.units if unit.needs_review}
