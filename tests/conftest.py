import os
import shutil
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent


def missing(reason):
    """Skip for want of data or a program. CI has everything, so there it fails."""
    if os.environ.get("CI"):
        pytest.fail(reason)
    pytest.skip(reason)


@pytest.fixture(scope="session")
def data():
    """The folder of real radiographs and reports that docs/reference/starter.md describes."""
    folder = os.environ.get("RADCARVE_DATA")
    if not folder or not (Path(folder) / "openi" / "reports.csv").is_file():
        missing("set RADCARVE_DATA to the folder of real data")
    return Path(folder).resolve()


@pytest.fixture(scope="session")
def program():
    """Finds a program on the PATH."""
    return lambda name: shutil.which(name) or missing(f"{name} is not installed")


@pytest.fixture(scope="session")
def kernels():
    from radcarve.runtime import native

    return native.kernels or missing(native.MISSING)


@pytest.fixture(scope="session")
def sample():
    """A real PA chest radiograph."""
    from pydicom.data import get_testdata_file

    return Path(get_testdata_file("RG1_J2KR.dcm", download=False))


@pytest.fixture(scope="session")
def starter():
    import radcarve

    return radcarve.load()
