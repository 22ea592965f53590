from radcarve.report.record import Unit
from radcarve.safety.assembly import AssemblyConfig, assemble
from tests.language.helper import VOCABULARY

LUNGS = ("right lung", "left lung")
ANGLES = ("right costophrenic angle", "left costophrenic angle")
HEART = ("cardiac silhouette",)


def assembled(*written, assessment=None, similarity=None, outside=frozenset(), **config):
    """Assembles (regions, text) pairs, as units numbered from 1."""
    units = [Unit(id=at, regions=regions, existence=0.9, text=text) for at, (regions, text) in enumerate(written, 1)]
    return assemble(units, VOCABULARY, AssemblyConfig(**config), assessment, similarity, outside)


def texts(assembly):
    return [sentence.text for sentence in assembly.sentences]


def rules(assembly):
    return [each.rule for each in assembly.withheld]


def flagged(assembly):
    return {unit.id for unit in assembly.units if unit.needs_review}
