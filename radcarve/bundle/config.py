"""Everything about a model but its weights. The defaults are the paper's size and method."""

from radcarve.anatomy.pruning import RULES, Rule
from radcarve.findings.head import FindingHeadConfig
from radcarve.imaging.preprocess import PreprocessConfig
from radcarve.input_check import InputCheckConfig
from radcarve.models.decoding import DecodingConfig
from radcarve.models.detector import DetectorConfig
from radcarve.models.encoder import EncoderConfig
from radcarve.models.evidence import EvidenceConfig
from radcarve.models.generator import GeneratorConfig
from radcarve.models.planner import PlannerConfig
from radcarve.record import Record
from radcarve.reporting.assembly import AssemblyConfig


class ModelConfig(Record):
    preprocess: PreprocessConfig = PreprocessConfig()
    encoder: EncoderConfig = EncoderConfig()
    input_check: InputCheckConfig = InputCheckConfig()
    detector: DetectorConfig = DetectorConfig()
    evidence: EvidenceConfig = EvidenceConfig()
    finding_head: FindingHeadConfig | None = None
    rules: tuple[Rule, ...] = RULES
    """The pruning rules. None at all turns pruning off."""
    planner: PlannerConfig = PlannerConfig()
    generator: GeneratorConfig = GeneratorConfig()
    decoding: DecodingConfig = DecodingConfig()
    assembly: AssemblyConfig = AssemblyConfig()
