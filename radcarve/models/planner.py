"""The planner, which decides a report's units: a DETR-style decoder with three banks of queries."""

from dataclasses import dataclass
from typing import Literal, Self

import torch
from pydantic import Field, PositiveInt, model_validator
from torch import Tensor, nn

from radcarve.anatomy.pruning import DIFFICULT, Bank, bank_of
from radcarve.anatomy.regions import REGIONS, Region, RegionSet
from radcarve.models.evidence import Evidence
from radcarve.models.layers import Attention, GatedFusion, check_heads, feed_forward, projection
from radcarve.util.record import Record

BankName = Bank | Literal["pool"]


class PlannerConfig(Record):
    width: PositiveInt = 512
    """The width of the region tokens and the queries."""
    heads: PositiveInt = 8
    """The number of attention heads. It must divide `width`."""
    expansion: PositiveInt = 4
    """How many times wider than `width` the feed-forward layers are."""
    region_layers: PositiveInt = 3
    """The number of layers in which the regions attend to each other, before the queries read them."""
    layers: PositiveInt = 6
    """The number of decoder layers."""
    queries: tuple[PositiveInt, PositiveInt, PositiveInt] = (8, 2, 2)
    """The number of queries in the Broad, Cross and Specific banks. Each query can give one unit."""
    banks: bool = True
    """False pools all the queries under one head and one matching."""
    refinement: bool = True
    """Update each query between layers from the members that it has predicted so far (Equation 3)."""
    difficult: tuple[Region, ...] = DIFFICULT
    """The regions that decide a set's bank: Broad has none of them, Specific only them, and Cross a mixture."""
    dropout: float = Field(default=0.1, ge=0, lt=1)
    """The dropout rate inside the layers."""
    feature_dropout: float = Field(default=0.0, ge=0, lt=1)
    """The dropout rate of the detector's and the encoder's features."""
    existence_threshold: float = Field(default=0.5, gt=0, lt=1)
    """The probability above which a query gives a unit."""
    membership_threshold: float = Field(default=0.5, gt=0, lt=1)
    """The probability above which a region is a member of a unit's set."""

    @model_validator(mode="after")
    def _heads_divide_width(self) -> Self:
        check_heads(self.width, self.heads)
        return self

    @property
    def spans(self) -> dict[BankName, slice]:
        """Each bank's queries."""
        broad, cross, _ = self.queries
        total = sum(self.queries)
        if not self.banks:
            return {"pool": slice(0, total)}
        return {"broad": slice(0, broad), "cross": slice(broad, broad + cross), "specific": slice(broad + cross, total)}

    def bank_for_set(self, regions: RegionSet) -> BankName:
        return bank_of(regions, self.difficult) if self.banks else "pool"

    def bank_for_query(self, query: int) -> BankName:
        return next(bank for bank, span in self.spans.items() if query < span.stop)


@dataclass(frozen=True)
class Plans:
    existence: Tensor
    """(layers, B, Q) logits"""
    membership: Tensor
    """(layers, B, Q, 29) logits"""
    states: Tensor
    """(B, Q, W): each query's final h_t."""


@dataclass(frozen=True)
class Hints:
    """Optional extra tokens, one for each region, which the paper's planner does without."""

    regions: Tensor
    """(B, 29, W): added to each region's input."""
    queries: Tensor
    """(B, 29, W): added to each query that reads the region."""


class Layer(nn.Module):
    """A pre-norm Transformer layer; with `reads_memory`, a decoder's."""

    def __init__(self, config: PlannerConfig, reads_memory: bool) -> None:
        super().__init__()
        self.self_norm, self.self_attention = nn.LayerNorm(config.width), Attention(config.width, config.heads)
        if reads_memory:
            self.cross_norm, self.cross_attention = nn.LayerNorm(config.width), Attention(config.width, config.heads)
        self.feed_forward = feed_forward(config.width, config.expansion)
        self.dropout = nn.Dropout(config.dropout)

    def forward(self, x: Tensor, peers: Tensor, memory: Tensor | None = None, visible: Tensor | None = None) -> Tensor:
        normed = self.self_norm(x)
        x = x + self.dropout(self.self_attention(normed, self.self_attention.project_keys_values(normed), peers))
        if memory is not None:
            keys_values = self.cross_attention.project_keys_values(memory)
            x = x + self.dropout(self.cross_attention(self.cross_norm(x), keys_values, visible))
        return x + self.dropout(self.feed_forward(x))


class RegionEncoder(nn.Module):
    """Detector features, with gated local encoder features, to the region tokens v_r."""

    def __init__(self, config: PlannerConfig, encoder_width: int, detector_width: int) -> None:
        super().__init__()
        self.detector = projection(detector_width, config.width, config.feature_dropout)
        self.inside = projection(encoder_width, config.width, config.feature_dropout)
        self.context = projection(encoder_width, config.width, config.feature_dropout)
        self.local, self.fusion = GatedFusion(config.width), GatedFusion(config.width)
        self.identity = nn.Parameter(torch.randn(len(REGIONS), config.width))
        self.layers = nn.ModuleList(Layer(config, reads_memory=False) for _ in range(config.region_layers))
        self.norm = nn.LayerNorm(config.width)

    def forward(self, evidence: Evidence, detector_features: Tensor, hints: Hints | None) -> Tensor:
        local = self.local(self.inside(evidence.inside.mean(dim=2)), self.context(evidence.context))
        x = self.fusion(self.detector(detector_features), local) + self.identity
        if hints:
            x = x + hints.regions
        # An undetected region attends to itself as well, so that no row is empty. Nothing reads its token.
        peers = evidence.detected[:, None] | torch.eye(len(REGIONS), dtype=torch.bool, device=x.device)
        for layer in self.layers:
            x = layer(x, peers)
        return self.norm(x)


class Planner(nn.Module):
    peers: Tensor
    """(Q, Q): the queries that each query attends to."""
    readable: Tensor
    """(Q, 29): the region tokens that each query reads."""

    def __init__(self, config: PlannerConfig, encoder_width: int, detector_width: int, patches: int) -> None:
        super().__init__()
        self.config = config
        width, count = config.width, sum(config.queries)
        self.regions = RegionEncoder(config, encoder_width, detector_width)
        self.patches = projection(encoder_width, width, config.feature_dropout)
        self.patch_positions = nn.Parameter(0.02 * torch.randn(patches, width))
        # Large, so that the queries stay distinct. Where they blur, the matching flits between them and none learns.
        self.queries = nn.Parameter(3 * torch.randn(count, width))
        self.cls = projection(encoder_width, width, config.feature_dropout)
        self.cls_gate = nn.Parameter(torch.tensor(-2.0))
        self.layers = nn.ModuleList(Layer(config, reads_memory=True) for _ in range(config.layers))
        self.norm = nn.LayerNorm(width)
        self.heads = nn.ModuleDict(
            {
                bank: nn.Sequential(nn.Linear(width, width), nn.GELU(), nn.Linear(width, 1 + len(REGIONS)))
                for bank in config.spans
            }
        )
        self.feedback = nn.Sequential(nn.Linear(width, width, bias=False), nn.LayerNorm(width))
        self.alpha = nn.Parameter(torch.tensor(-1.0))

        peers = torch.zeros(count, count, dtype=torch.bool)
        readable = torch.ones(count, len(REGIONS), dtype=torch.bool)
        for bank, span in config.spans.items():
            peers[span, slice(None) if bank == "cross" else span] = True
            if bank == "specific":
                readable[span] = torch.tensor([region in config.difficult for region in REGIONS])
        self.register_buffer("peers", peers, persistent=False)
        self.register_buffer("readable", readable, persistent=False)

    def forward(self, evidence: Evidence, detector_features: Tensor, hints: Hints | None = None) -> Plans:
        """detector_features: (B, 29, D)."""
        return self.decode(self.regions(evidence, detector_features, hints), evidence, hints)

    def decode(self, v: Tensor, evidence: Evidence, hints: Hints | None = None) -> Plans:
        patches = self.patches(evidence.patches) + self.patch_positions
        memory = torch.cat([v, patches], dim=1)
        m = self.readable & evidence.detected[:, None]
        visible = torch.cat([m, m.new_ones(*m.shape[:2], patches.shape[1])], dim=2)
        h = self.queries + self.cls_gate.sigmoid() * self.cls(evidence.cls)[:, None]
        if hints:
            h = h + m.to(v) @ hints.queries
        outputs = []
        for depth, layer in enumerate(self.layers, start=1):
            h = layer(h, self.peers[None], memory, visible)
            normed = self.norm(h)
            # Each query's existence and its membership a_tr, as logits.
            logits = torch.cat([self.heads[bank](normed[:, span]) for bank, span in self.config.spans.items()], dim=1)
            outputs.append(logits)
            if self.config.refinement and depth < len(self.layers):
                c = (logits[..., 1:].sigmoid() * m) @ v  # Equation 2: c_t = Σ_r a_tr · m_tr · v_r
                h = h + self.alpha.sigmoid() * self.feedback(c)  # Equation 3: h_t + sigmoid(α) · LayerNorm(W c_t)
        stacked = torch.stack(outputs)
        return Plans(stacked[..., 0], stacked[..., 1:], h)
