"""MONAI Label's server behind a guard, with the app, OHIF and the panel's routes. Import it before monailabel."""

import sys
import warnings
from types import ModuleType

from pydicom import uid

# monailabel 0.8.5 imports pydicom-seg, and that a module which pydicom 3 no longer has.
_uids = ModuleType("pydicom._storage_sopclass_uids")
vars(_uids).update(SegmentationStorage=uid.SegmentationStorage)
sys.modules.setdefault(_uids.__name__, _uids)

# Importing MONAI imports Holoscan, which asks for a larger stack. The app runs none of it.
warnings.filterwarnings("ignore", message="Current stack size")
