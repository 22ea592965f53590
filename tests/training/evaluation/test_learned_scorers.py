"""CheXbert and CXRFEScore, loaded by the real code from small models of the same layout."""

import json
from dataclasses import replace

import nltk
import pytest
import torch
from nltk.tokenize.punkt import PunktParameters, save_punkt_params
from transformers import BertConfig, BertModel, BertTokenizer, T5Config, T5ForConditionalGeneration, T5Tokenizer

from radcarve.errors import RadCarveError
from radcarve_training.evaluation import scorers
from radcarve_training.evaluation.protocols.texts import report
from radcarve_training.evaluation.scorers import (
    BLANK,
    NEGATIVE,
    POSITIVE,
    UNCERTAIN,
    CheXbert,
    Scorers,
    combine,
    cxrfe_score,
)
from tests.training.evaluation.trials import make_trial, rows, values

WORDS = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", ".", "big", "maybe", "wet", "clear", "broken"]
BERT = {
    "vocab_size": len(WORDS),
    "hidden_size": 16,
    "num_hidden_layers": 1,
    "num_attention_heads": 1,
    "intermediate_size": 8,
}
TAUGHT = {
    "Big.": {"Cardiomegaly": POSITIVE},
    "Maybe wet.": {"Edema": UNCERTAIN},
    "Broken.": {"Fracture": POSITIVE},
    "Clear.": {"Edema": NEGATIVE, "No Finding": POSITIVE},
    "Big. Clear.": {"Pneumonia": POSITIVE},
}
ENCODER_CODE = """
from transformers import BertConfig, BertModel

class SmallConfig(BertConfig):
    model_type = "small-cxr-bert"

class SmallModel(BertModel):
    config_class = SmallConfig

    def get_projected_text_embeddings(self, input_ids, attention_mask):
        return self(input_ids=input_ids, attention_mask=attention_mask).last_hidden_state[:, 1]
"""


def tokenizer():
    return BertTokenizer(vocab={word: at for at, word in enumerate(WORDS)})


@pytest.fixture(scope="module")
def checkpoint(tmp_path_factory):
    """A random BERT, with heads solved to give the taught classes from the first token's last state."""
    torch.manual_seed(0)
    folder, bert = tmp_path_factory.mktemp("chexbert"), BertModel(BertConfig(**BERT, initializer_range=0.5)).eval()
    states = bert(**tokenizer()(list(TAUGHT), padding=True, return_tensors="pt")).last_hidden_state[:, 0].detach()
    weights = {f"module.bert.{name}": value for name, value in bert.state_dict().items()}
    for at, label in enumerate(scorers.LABELS):
        classes = torch.tensor([each.get(label, BLANK) for each in TAUGHT.values()])
        wanted = torch.eye(2 if label == "No Finding" else 4)[classes]
        weights[f"module.linear_heads.{at}.weight"] = (torch.linalg.pinv(states) @ wanted).T
        weights[f"module.linear_heads.{at}.bias"] = torch.zeros(wanted.shape[1])
    torch.save({"epoch": 1, "model_state_dict": weights, "optimizer_state_dict": {}}, folder / "chexbert.pth")
    (folder / "vocab.txt").write_text("\n".join(WORDS))
    return folder / "chexbert.pth"


def test_chexbert_labels_each_sentence_or_the_whole_text(checkpoint):
    labeller, texts = CheXbert(checkpoint), ["Big. Clear.", "Clear. Clear.", "Maybe wet.", ""]
    assert labeller.label(texts, by_sentence=True, uncertain=True) == [
        {"Cardiomegaly"},
        {"No Finding"},
        {"Edema"},
        set(),
    ]
    assert labeller.label(["Maybe wet."], by_sentence=True, uncertain=False) == [set()]
    assert labeller.label(["Big. Clear.", " "], by_sentence=False, uncertain=True) == [{"Pneumonia"}, set()]


def test_a_support_device_can_stand_beside_no_finding():
    assert combine([[BLANK] * 12 + [POSITIVE, POSITIVE]], uncertain=True) == {"Support Devices", "No Finding"}


def test_the_three_chexbert_scores(checkpoint, monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    samples = [{"report": "Big. Maybe wet. Broken."}, {"report": "Clear."}]
    trial = make_trial(samples, [{"text": "Big."}, {"text": "Clear."}], train=[{"report": "Broken."}])
    found = rows(report(replace(trial, scorers=Scorers(checkpoint))), "report")
    assert values(found["CheXbert F1 mic-5"]) == pytest.approx({"system": 2 / 3, "fixed": 0, "other": 0})
    assert values(found["CheXbert F1 micro-14"]) == pytest.approx({"system": 4 / 6, "fixed": 2 / 6, "other": 0})
    assert values(found["CheXbert F1 ex-14"]) == pytest.approx({"system": (2 / 3 + 1) / 2, "fixed": 1 / 3, "other": 0})


def test_a_checkpoint_that_lacks_a_head_is_an_error_and_not_a_random_labeller(checkpoint, tmp_path):
    stored = torch.load(checkpoint)
    del stored["model_state_dict"]["module.linear_heads.13.weight"]
    torch.save(stored, tmp_path / "short.pth")
    (tmp_path / "text.pth").write_text("not a checkpoint")
    for name, message in (
        ("short.pth", "linear_heads.13"),
        ("text.pth", "not a CheXbert"),
        ("none.pth", "there is no"),
    ):
        with pytest.raises(RadCarveError, match=message):
            Scorers(tmp_path / name).load_requested()


def test_neither_scorer_is_replaced_by_a_stand_in(monkeypatch):
    monkeypatch.setattr(scorers, "try_to_load_from_cache", lambda *_: None)
    assert "hf download StanfordAIMI/RRG_scorers" in Scorers().chexbert
    assert "--trust-remote-code" in Scorers().cxrfe


@pytest.fixture
def cxrfe_models(tmp_path, monkeypatch):
    """transformers takes a folder that has a hub id's name for that model."""
    torch.manual_seed(0)
    encoder, extractor = tmp_path / "pamessina/CXRFE", tmp_path / "pamessina/T5FactExtractor"
    BertModel(BertConfig(**BERT)).save_pretrained(encoder)
    tokenizer().save_pretrained(encoder)
    (encoder / "small.py").write_text(ENCODER_CODE)
    remote = {
        "model_type": "small-cxr-bert",
        "auto_map": {"AutoConfig": "small.SmallConfig", "AutoModel": "small.SmallModel"},
    }
    (encoder / "config.json").write_text(json.dumps(BERT | remote))
    pieces = ["<pad>", "</s>", "<unk>", "▁", *"abcdefghijklmnopqrstuvwxyz."]
    T5Tokenizer(vocab=[(piece, -1.0) for piece in pieces], extra_ids=0).save_pretrained(extractor)
    config = T5Config(
        vocab_size=len(pieces), d_model=8, d_kv=4, d_ff=8, num_layers=1, num_heads=2, decoder_start_token_id=0
    )
    T5ForConditionalGeneration(config).save_pretrained(extractor)
    for name in ("punkt", "punkt_tab"):
        (tmp_path / "tokenizers" / name).mkdir(parents=True)
    monkeypatch.setenv("NLTK_DATA", str(tmp_path))
    monkeypatch.setattr(nltk.data, "path", [str(tmp_path)])
    save_punkt_params(PunktParameters(), dir=str(tmp_path / "tokenizers/punkt_tab/english"))
    monkeypatch.setattr(nltk, "download", lambda *_, **__: pytest.fail("the local sentence splitter was not found"))
    monkeypatch.setattr("transformers.dynamic_module_utils.HF_MODULES_CACHE", str(tmp_path / "modules"))
    monkeypatch.chdir(tmp_path)


def test_the_cxrfe_affinity_is_the_packages_score(cxrfe_models):
    from cxrfescore import CXRFEScore

    pairs = [("Big. Maybe wet.", "Clear."), ("Broken.", "Broken."), ("", "Big."), ("Clear. Big.", "Wet. Broken. Big.")]
    hypotheses, references = map(list, zip(*pairs, strict=True))
    expected = CXRFEScore(device="cpu", num_workers=0, use_cache=False)(hypotheses, references)["per_pair_similarity"]
    scores = cxrfe_score(trust_remote_code=True)(pairs)
    assert scores == pytest.approx(expected.tolist(), abs=1e-5)
    assert scores[0] < 0.99 < scores[1]
