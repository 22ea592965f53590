"""What training takes from MONAI. Import this module where it is used, and not at the top of another.

Importing any part of MONAI imports all of it, which takes seconds and hundreds of megabytes. Evaluation and the
labelling server import training's modules, and must not pay for that.
"""

import warnings

with warnings.catch_warnings():
    # MONAI imports the Deploy SDK too, if it is installed, whose advice is for running an application.
    warnings.filterwarnings("ignore", "Current stack size")
    from monai import transforms
    from monai.apps.detection.transforms.box_ops import flip_boxes
    from monai.apps.detection.transforms.dictionary import ClipBoxToImaged
    from monai.data import DataLoader, MetaTensor
    from monai.data.box_utils import spatial_crop_boxes

__all__ = ["ClipBoxToImaged", "DataLoader", "MetaTensor", "flip_boxes", "spatial_crop_boxes", "transforms"]
