"""On files of RGRG's layout, with a narrower box head. The published files were not available."""

from fractions import Fraction

import pytest
import torch

from radcarve.errors import RadCarveError
from radcarve.models.detector import Detector, DetectorConfig
from radcarve_training.trainers.rgrg import import_detector

REDUCTION = "roi_heads.dim_reduction.weight"


def small():
    return Detector(DetectorConfig(roi_size=1, head_width=8), 518, 768)


def test_the_papers_detector_has_rgrgs_keys_and_shapes():
    with torch.device("meta"):
        detector = Detector(DetectorConfig(), 518, 768)
    published = {
        "backbone.0": (64, 1, 7, 7),
        "backbone.7.2.conv3": (2048, 512, 1, 1),
        "rpn.head.conv.0.0": (2048, 2048, 3, 3),
        "rpn.head.cls_logits": (160, 2048, 1, 1),
        "rpn.head.bbox_pred": (640, 2048, 1, 1),
        "roi_heads.box_head.fc6": (1024, 131072),
        "roi_heads.box_head.fc7": (1024, 1024),
        "roi_heads.box_predictor.cls_score": (30, 1024),
        "roi_heads.box_predictor.bbox_pred": (120, 1024),
        "roi_heads.dim_reduction": (1024, 2048),
    }
    assert {name: detector.state_dict()[f"{name}.weight"].shape for name in published} == published


@pytest.mark.parametrize("whole", [True, False])
def test_both_forms_load(whole, tmp_path):
    theirs, ours = small().state_dict(), small()
    if whole:
        model = {f"object_detector.{key}": value for key, value in theirs.items()} | {"language_model.x": torch.ones(1)}
        torch.save({"model": model, "current_epoch": 3}, tmp_path / "a.pt")
    else:
        torch.save({key.replace("conv.0.0", "conv"): value for key, value in theirs.items()}, tmp_path / "a.pt")
    import_detector(ours, tmp_path / "a.pt")
    differing = [key for key, value in ours.state_dict().items() if not torch.equal(value, theirs[key])]
    assert differing == ([] if whole else [REDUCTION, REDUCTION.replace("weight", "bias")])


def test_any_other_file_is_refused_with_its_cause(tmp_path):
    detector = small()
    for content, cause in [
        ({"backbone.0.weight": torch.ones(64, 3, 7, 7)}, r"backbone.0.weight is \(64, 3, 7, 7\), not \(64, 1, 7, 7\)"),
        ({"a": torch.ones(1)}, r"a is \(1,\), not absent"),
        ({}, "backbone.0.weight is absent"),
        ({"model": {}, "note": Fraction(1, 3)}, "more than tensors"),
    ]:
        torch.save(content, tmp_path / "a.pt")
        with pytest.raises(RadCarveError, match=cause):
            import_detector(detector, tmp_path / "a.pt")
