"""Keeping patient data out of logs."""

import logging
import warnings


def silence_dicom_libraries() -> None:
    """pydicom and highdicom quote the values that they find odd, names and ids among them.

    This changes the whole process, so programs call it and the library never does.
    """
    for library in ("pydicom", "highdicom"):
        warnings.filterwarnings("ignore", module=rf"{library}(\.|$)")
        logging.getLogger(library).setLevel(logging.CRITICAL + 1)
