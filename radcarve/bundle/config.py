"""Everything about a model but its weights. The defaults are the paper's size and method."""

from radcarve.anatomy.pruning import RULES, Rule
from radcarve.findings.head import FindingHeadConfig
from radcarve.findings.input_check import InputCheckConfig
from radcarve.imaging.preprocess import PreprocessConfig
from radcarve.models.decoding import DecodingConfig
from radcarve.models.detector import DetectorConfig
from radcarve.models.encoder import EncoderConfig
from radcarve.models.evidence import EvidenceConfig
from radcarve.models.generator import GeneratorConfig
from radcarve.models.planner import PlannerConfig
from radcarve.safety.assembly import AssemblyConfig
from radcarve.util.record import Record


class ModelConfig(Record):
    preprocess: PreprocessConfig = PreprocessConfig()
    """How a radiograph becomes the square image that the networks read."""
    encoder: EncoderConfig = EncoderConfig()
    """The frozen image encoder."""
    input_check: InputCheckConfig = InputCheckConfig()
    """The check that an image is an upright frontal chest radiograph."""
    detector: DetectorConfig = DetectorConfig()
    """The detector, which finds a box for each region."""
    evidence: EvidenceConfig = EvidenceConfig()
    """What the planner and the generator read of the encoder's features."""
    finding_head: FindingHeadConfig | None = None
    """The finding head, which scores each finding in each region. The paper has none."""
    rules: tuple[Rule, ...] = RULES
    """The pruning rules: a parent leaves a region set that holds its child. An empty list turns pruning off."""
    planner: PlannerConfig = PlannerConfig()
    """The planner, which chooses the region sets."""
    generator: GeneratorConfig = GeneratorConfig()
    """The generator, which writes the text of each unit."""
    decoding: DecodingConfig = DecodingConfig()
    """The beam search for each unit's text."""
    assembly: AssemblyConfig = AssemblyConfig()
    """How the units' texts become one report."""
