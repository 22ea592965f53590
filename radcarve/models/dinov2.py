"""DINOv2 (Oquab et al., TMLR 2024), for inference. Its layers have the names of the published weights.

The first ViT (Dosovitskiy et al., ICLR 2021) is the same network with every layer scale at one.
"""

from collections.abc import Callable, Collection
from typing import Any, Literal

import torch
import torch.nn.functional as F
from pydantic import PositiveInt
from torch import Tensor, nn

from radcarve.models.pretrained import ACTIVATIONS, Activation, PublishedConfig


class Dinov2Config(PublishedConfig):
    model_type: Literal["dinov2", "vit"] = "dinov2"
    hidden_size: PositiveInt = 768
    num_hidden_layers: PositiveInt = 12
    num_attention_heads: PositiveInt = 12
    mlp_ratio: float = 4
    intermediate_size: PositiveInt = 3072
    """What a plain ViT has in place of `mlp_ratio`."""
    hidden_act: Activation = "gelu"
    layer_norm_eps: float = 1e-6
    image_size: PositiveInt = 224
    patch_size: PositiveInt = 14
    qkv_bias: bool = True
    use_swiglu_ffn: bool = False


def attend(query: Tensor, key: Tensor, value: Tensor) -> Tensor:
    """Each is (B, T, heads, D), and so is the result."""
    query, key, value = (each.transpose(1, 2) for each in (query, key, value))
    return F.scaled_dot_product_attention(query, key, value).transpose(1, 2)


class SwiGlu(nn.Module):
    def forward(self, x: Tensor) -> Tensor:
        gates, values = x.chunk(2, dim=-1)
        return F.silu(gates) * values


class Dinov2Block(nn.Module):
    def __init__(self, config: Dinov2Config) -> None:
        super().__init__()
        width, self.heads = config.hidden_size, config.num_attention_heads
        hidden = config.intermediate_size if config.model_type == "vit" else int(width * config.mlp_ratio)
        projections = {name: nn.Linear(width, width, config.qkv_bias) for name in ("query", "key", "value")}
        output = nn.ModuleDict({"dense": nn.Linear(width, width)})
        self.attention: Any = nn.ModuleDict({"attention": nn.ModuleDict(projections), "output": output})
        self.norm1, self.norm2 = (nn.LayerNorm(width, config.layer_norm_eps) for _ in range(2))
        self.layer_scale1, self.layer_scale2 = (nn.ParameterDict({"lambda1": torch.empty(width)}) for _ in range(2))
        self.mlp = nn.Sequential()
        if config.use_swiglu_ffn:
            hidden = (hidden * 2 // 3 + 7) // 8 * 8
            layers = {
                "weights_in": nn.Linear(width, 2 * hidden),
                "act": SwiGlu(),
                "weights_out": nn.Linear(hidden, width),
            }
        else:
            layers = {
                "fc1": nn.Linear(width, hidden),
                "act": ACTIVATIONS[config.hidden_act](),
                "fc2": nn.Linear(hidden, width),
            }
        for name, layer in layers.items():
            self.mlp.add_module(name, layer)

    def forward(self, x: Tensor, attend: Callable[..., Tensor]) -> Tensor:
        normed = self.norm1(x)
        mixed = attend(*(layer(normed).unflatten(2, (self.heads, -1)) for layer in self.attention.attention.values()))
        x = x + self.attention.output.dense(mixed.flatten(2)) * self.layer_scale1["lambda1"]
        return x + self.mlp(self.norm2(x)) * self.layer_scale2["lambda1"]


class Embeddings(nn.Module):
    def __init__(self, config: Dinov2Config) -> None:
        super().__init__()
        width, patch, self.grid = config.hidden_size, config.patch_size, config.image_size // config.patch_size
        self.cls_token = nn.Parameter(torch.empty(1, 1, width))
        self.position_embeddings = nn.Parameter(torch.empty(1, 1 + self.grid**2, width))
        self.patch_embeddings = nn.ModuleDict({"projection": nn.Conv2d(3, width, patch, stride=patch)})

    def forward(self, images: Tensor) -> Tensor:
        patches = self.patch_embeddings["projection"](images)
        first, positions = self.position_embeddings[:, :1], self.position_embeddings[:, 1:]
        positions = positions.unflatten(1, (self.grid, self.grid)).permute(0, 3, 1, 2)
        patches = patches + F.interpolate(positions, size=patches.shape[2:], mode="bicubic")
        return torch.cat(
            [(self.cls_token + first).expand(len(images), -1, -1), patches.flatten(2).transpose(1, 2)], dim=1
        )


class Dinov2(nn.Module):
    def __init__(self, config: Dinov2Config) -> None:
        super().__init__()
        self.config = config
        self.embeddings = Embeddings(config)
        self.encoder: Any = nn.ModuleDict(
            {"layer": nn.ModuleList(Dinov2Block(config) for _ in range(config.num_hidden_layers))}
        )
        self.layernorm = nn.LayerNorm(config.hidden_size, config.layer_norm_eps)
        self.attend: Callable[..., Tensor] = attend
        """The runtime may put its own here."""

    def forward(self, images: Tensor, blocks: Collection[int]) -> dict[int, Tensor]:
        """(B, 3, S, S) to the normalised (B, 1 + G², C) tokens after each of `blocks`, which count from 1."""
        x, tokens = self.embeddings(images), {}
        for number, block in enumerate(self.encoder.layer, 1):
            x = block(x, self.attend)
            if number in blocks:
                tokens[number] = self.layernorm(x)
        return tokens
