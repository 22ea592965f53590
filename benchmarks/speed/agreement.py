"""How often the real language model's likeliest next token is the same in the fast precision."""

from collections.abc import Sequence

import torch

from benchmarks.speed.workload import LANGUAGE_MODEL
from radcarve.bundle.backbones import load_language_model, locate
from radcarve.models.pretrained import Backbone
from radcarve.runtime.optimise import optimise_decoder
from radcarve.runtime.outliers import calibrate_language_model
from radcarve.runtime.precision import arithmetic_for, engine_for


@torch.no_grad()
def next_token_agreement(texts: Sequence[str]) -> dict[str, float]:
    model, tokenizer = load_language_model(locate(Backbone(source=LANGUAGE_MODEL)))
    rows = [tokenizer.encode([text])[0][:, :-1] for text in texts]
    exact = torch.cat([model(row)[0].argmax(dim=1) for row in rows])
    cpu = torch.device("cpu")
    optimise_decoder(model, engine_for(arithmetic_for("fast", cpu), cpu), calibrate_language_model)
    fast = torch.cat([model(row)[0].argmax(dim=1) for row in rows])
    return {"tokens": len(exact), "share": (exact == fast).float().mean().item()}
