from unittest.mock import Mock

import pytest
import torch

from radcarve.bundle import network
from radcarve.bundle.config import ModelConfig
from radcarve.errors import RadCarveError
from radcarve.models.detector import Detector
from radcarve_training.data import variants
from radcarve_training.data.readers.anatomy import read_outlines
from radcarve_training.data.readers.source import Source
from radcarve_training.engine.cache import FeatureCache
from radcarve_training.engine.checkpoint import Checkpoint
from radcarve_training.runs.recipe import load_recipe
from radcarve_training.trainers import detector as trainer
from tests.phantoms import write_sources
from tests.tiny import tiny_config, tiny_encoder


def images_in_a_pass(monkeypatch, **changes):
    recipe, schedules = load_recipe("paper"), []
    with torch.device("meta"):
        detector = Detector(recipe.model.detector, 518, 768)
    monkeypatch.setattr(trainer, "fit", lambda _, schedule, *__: schedules.append(schedule))
    trainer.train_detector(detector, [], [], Mock(), recipe.detector.model_copy(update=changes), None, 0)
    assert schedules[0].batch_size == 64
    return schedules[0].micro_batch


@pytest.mark.parametrize(("asked", "given"), [(None, 31), (64, 31), (16, 16)])
def test_no_pass_of_the_papers_detector_overflows_roi_align(monkeypatch, asked, given):
    assert images_in_a_pass(monkeypatch, micro_batch=asked) == given
    assert given * 512 * 2048 * 8 * 8 < 2**31


def test_too_many_rois_for_one_image_are_refused(monkeypatch):
    with pytest.raises(RadCarveError, match="roi_samples"):
        images_in_a_pass(monkeypatch, roi_samples=2**14)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = write_sources(tmp_path_factory.mktemp("detector"), train=6, val=6)
    tiny_encoder(folder / "encoder")
    return folder


def train(folder, output, backbone, workers, killed_at_step=None, **changes):
    """The weights after two epochs of three steps, each step's inputs, and the images that this process decoded."""
    settings = tiny_config(folder / "encoder")
    settings["detector"] |= {"backbone": backbone, "roi_size": 1, "head_width": 8}
    config, samples = ModelConfig.model_validate(settings), list(read_outlines(Source(folder / "outlines.csv", folder)))
    schedule = {"epochs": 2, "batch_size": 2, "learning_rate": 1e-3, "roi_samples": 8, "checkpoint_steps": 1}
    torch.manual_seed(0)
    encoder = network.build_encoder(config.encoder, None)
    detector, shown, decoded = network.build_detector(config, encoder), [], []
    if backbone == "resnet50":  # Its inputs are what matters here.
        detector.backbone = torch.nn.Conv2d(1, 16, 32, stride=32)
        small = network.build_detector(ModelConfig.model_validate(tiny_config(folder / "encoder")), encoder)
        detector.rpn, detector.roi_heads = small.rpn, small.roi_heads

    def watch(module, inputs):
        if module.training:
            shown.append(inputs[0].clone())
        if len(shown) == killed_at_step:
            raise KeyboardInterrupt

    detector.backbone.register_forward_pre_hook(watch)
    cache = FeatureCache(output / "cache", encoder, config.preprocess, False, workers)
    settings, load = trainer.DetectorTraining(**schedule | changes), variants.load_radiograph
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(variants, "load_radiograph", lambda sample: decoded.append(sample) or load(sample))
        trainer.train_detector(detector, samples[:6], samples[6:], cache, settings, Checkpoint(output, "d", ""), 0)
    return detector.state_dict(), shown, decoded


@pytest.mark.parametrize("backbone", ["resnet50", "encoder"])
def test_an_augmented_run_resumes_exactly_with_another_number_of_workers(folder, tmp_path, backbone):
    unbroken, shown, decoded = train(folder, tmp_path / "a", backbone, 0, augmentation={"probability": 1})
    assert decoded and len({image.sum().item() for batch in shown for image in batch}) == 12
    with pytest.raises(KeyboardInterrupt):
        train(folder, tmp_path / "b", backbone, 1, killed_at_step=5, augmentation={"probability": 1})
    resumed, rest, decoded = train(folder, tmp_path / "b", backbone, 2, augmentation={"probability": 1})
    assert not decoded
    torch.testing.assert_close((resumed, rest), (unbroken, shown[4:]), rtol=0, atol=0)
    assert len(list(tmp_path.glob("b/cache/*/*/*"))) == (6 if backbone == "encoder" else 0)


def test_workers_decode_the_images_for_the_feature_cache_and_nothing_is_augmented_unasked(folder, tmp_path):
    _, shown, decoded = train(folder, tmp_path, "encoder", 2)
    assert not decoded and len(list(tmp_path.glob("cache/*/*/*"))) == 12
    assert len({image.sum().item() for batch in shown for image in batch}) == 6
