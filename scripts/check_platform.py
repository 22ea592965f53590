"""Says why RadCarve cannot be installed with this Python, before pip downloads gigabytes and fails less clearly.

    python3 scripts/check_platform.py [sdk] [label]

`sdk` is for what runs the Deploy application, and `label` for the labelling server. `make` runs this first, so it has
to work under an old Python, such as the 3.6 of RHEL 8.
"""

import os
import sys

OLDEST_PYTHON = (3, 11)
NEWEST_PYTHON = (3, 13)
NEWEST_PYTHON_FOR_LABELLING = (3, 12)
OLDEST_GLIBC = (2, 35)
_USE_THE_IMAGE = (
    "Run RadCarve's container image here instead, which holds both the application and the DICOM node. Build it with "
    "`make map` on Debian 12, Ubuntu 22.04, RHEL 10 or later, and copy it over; docs/reference/map.md has the steps."
)


def problem(needs: list, python: tuple, system: str, libc: tuple) -> str:
    """What stands in the way and what to do about it, or an empty string. `libc` is a name and a version."""
    if system != "linux" and "sdk" in needs:
        return f"The MONAI Deploy SDK runs only on Linux. `make install` gives the radcarve command. {_USE_THE_IMAGE}"
    name, version = libc
    if system == "linux" and (name != "glibc" or tuple(map(int, version.split(".")[:2])) < OLDEST_GLIBC):
        found = f"glibc {version}" if name == "glibc" else "another C library"
        return (
            f"The MONAI Deploy SDK needs glibc {_dotted(OLDEST_GLIBC)}, and this system has {found}. {_USE_THE_IMAGE}"
        )
    subject, newest = "RadCarve", NEWEST_PYTHON
    if "label" in needs:
        subject, newest = "The labelling server, which the tests include,", NEWEST_PYTHON_FOR_LABELLING
    if not OLDEST_PYTHON <= python <= newest:
        return (
            f"{subject} needs Python {_dotted(OLDEST_PYTHON)} to {_dotted(newest)}, and this is {_dotted(python)}. "
            "Install Python 3.12, delete .venv if there is one, and run make again with PYTHON=python3.12."
        )
    return ""


def _libc() -> tuple:
    # Not platform.libc_ver, which before Python 3.8 gives the version that Python was built for.
    try:
        return tuple(os.confstr("CS_GNU_LIBC_VERSION").split())
    except (AttributeError, OSError, ValueError):
        return "", ""


def _dotted(version: tuple) -> str:
    return ".".join(map(str, version))


if __name__ == "__main__":
    sys.exit(problem(sys.argv[1:], sys.version_info[:2], sys.platform, _libc()) or 0)
