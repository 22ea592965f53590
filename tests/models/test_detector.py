import pytest
import torch

from radcarve.models.detector import Detector, DetectorConfig, top_one
from radcarve.models.evidence import box_weights
from radcarve_training.trainers.detector import allowed_labels, detector_loss


def test_a_region_takes_its_best_voter_and_without_one_is_undetected():
    probabilities = torch.full((3, 30), 1e-6)
    probabilities[0, :3] = torch.tensor([0.05, 0.50, 0.45])  # The highest score for region 1, but a vote for region 0.
    probabilities[1, :3] = torch.tensor([0.90, 0.02, 0.08])  # Background is dropped, so a vote for region 1.
    probabilities[2, :4] = torch.tensor([0.10, 0.60, 0.00, 0.30])
    winners, scores, detected = top_one(probabilities.log())
    assert detected.nonzero().flatten().tolist() == [0, 1]
    assert winners[:2].tolist() == [2, 1]
    assert scores[:3].tolist() == pytest.approx([0.60, 0.08, 0], abs=1e-3)


def test_the_default_size_is_rgrgs():
    with torch.device("meta"):
        detector = Detector(DetectorConfig(), 518, 768)
    shapes = {name: tuple(value.shape) for name, value in detector.state_dict().items()}
    assert sum(parameter.numel() for parameter in detector.parameters()) == 200_412_022
    assert shapes["backbone.0.weight"] == (64, 1, 7, 7)
    assert shapes["rpn.head.cls_logits.weight"] == (160, 2048, 1, 1)
    assert shapes["roi_heads.box_head.fc6.weight"] == (1024, 131072)
    assert shapes["roi_heads.dim_reduction.weight"] == (1024, 2048)


def test_the_resnet_detector_trains_and_answers_in_the_models_square():
    torch.manual_seed(0)
    config = DetectorConfig(resnet_size=64, anchor_sizes=(16, 40), anchor_ratios=(1,), roi_size=1, head_width=8)
    detector, squares = Detector(config, 128, 0), torch.rand(2, 128, 128)
    boxes = torch.full((2, 29, 4), torch.nan)
    boxes[:, 0] = torch.tensor([10.0, 10, 90, 90])
    detector_loss(detector, detector.feature_maps(squares, None), boxes, samples=8, jittered=0).backward()
    assert detector.backbone[0].weight.grad.abs().sum() > 0
    with torch.no_grad():
        found = detector.eval()(squares, None)
    assert 64 < found.boxes.max() <= 128
    assert not found.boxes[~found.detected].any()


def test_an_unknown_region_is_not_taught_as_background():
    known = torch.zeros(29, dtype=torch.bool)
    known[[0, 8]] = True
    allowed = allowed_labels(torch.tensor([0, 1]), torch.tensor([0.1, 0.9]), known)
    assert (~allowed[0]).nonzero().flatten().tolist() == [1, 9]
    assert allowed[1].nonzero().flatten().tolist() == [1]
    assert allowed_labels(torch.tensor([0]), torch.tensor([0.1]), torch.ones(29, dtype=torch.bool)).sum() == 1


def test_box_weights_are_not_transposed():
    weights = box_weights(torch.tensor([[0.25, 0.0, 1.0, 0.5], [0, 0, 0, 0]]), grid=2)
    assert weights.flatten().tolist() == pytest.approx([1 / 3, 2 / 3, 0, 0, 0, 0, 0, 0])
