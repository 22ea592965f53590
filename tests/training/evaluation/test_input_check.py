from types import SimpleNamespace

import numpy as np

from radcarve.imaging.radiograph import ImageInfo, Radiograph
from radcarve_training.evaluation.observer import Observation
from radcarve_training.evaluation.predictions import Prediction
from radcarve_training.evaluation.protocols.bad_inputs import altered, input_check
from tests.training.evaluation.trials import counts, make_trial, picture, rows


def test_altered_copies_keep_their_true_shape():
    pixels = np.array([[0, 0.25, 0.5], [0.75, 1, 1]], dtype=np.float32)
    source = Radiograph(pixels, ImageInfo(id="a", rows=2, columns=3), pixel_aspect=2, tagged_frontal_chest=True)
    copies = [altered(source, kind) for kind in ("mirrored", "negative", "rotated 90°", "rotated 180°", "rotated 270°")]
    assert [(copy.pixels[0].tolist(), copy.pixel_aspect) for copy in copies] == [
        ([0.5, 0.25, 0], 2),
        ([1, 0.75, 0.5], 2),
        ([0.5, 1], 0.5),
        ([1, 1, 0.75], 2),
        ([0.75, 0], 0.5),
    ]


def test_rates(tmp_path):
    verdicts = {
        "mirrored": {"warnings": ["orientation"]},
        "rotated 90°": {"refused": "rotated"},
        "blank": {"refused": "x"},
    }
    observer = SimpleNamespace(
        seed=0, image=lambda key, *_: Observation(prediction=Prediction(image="", **verdicts.get(key[0], {})))
    )
    laterals = [Prediction(image="a", refused="lateral-view"), Prediction(image="b")]
    samples = [{"image": picture(tmp_path / "a.png")}] * 4
    trial = make_trial(
        samples,
        [{"refused": "negative"}, {"warnings": ["ap-view"]}, {}, {}],
        lateral_predictions=laterals,
        observer=observer,
    )
    assert {name: counts(row) for name, row in rows([input_check([trial], 3)], "input-check").items()} == {
        "Frontals refused (toy)": (1, 4),
        "Frontals with an orientation warning (toy)": (0, 4),
        "Laterals refused (toy)": (1, 2),
        "Negative copies refused": (0, 3),
        "Rotated copies refused": (1, 3),
        "Copies rotated 90° refused": (1, 1),
        "Copies rotated 180° refused": (0, 1),
        "Copies rotated 270° refused": (0, 1),
        "Mirrored copies refused or warned of": (3, 3),
        "Mirrored copies refused": (0, 3),
        "Noise images refused": (0, 8),
        "Blank images refused": (3, 3),
    }
