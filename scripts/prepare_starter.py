"""Prepare the starter's corpora from a folder of its sources. docs/reference/starter.md gives the layout."""

import argparse
import sys
from dataclasses import dataclass
from pathlib import Path

from radcarve.cli import main as radcarve


@dataclass(frozen=True)
class Layout:
    """One way in which a source may lie in the folder. Paths start there."""

    marker: str
    """A pattern that only this layout matches."""
    kind: str
    source: str
    images: str | None = None
    has_splits: bool = False
    """It gives the starter's splits itself, and so needs no list."""

    def arguments(self, data: Path) -> list[str]:
        """What `radcarve prepare` needs to read it."""
        images = ["--images", str(data / self.images)] if self.images else []
        return [self.kind, str(data / self.source), *images, *([] if self.has_splits else ["--splits", "starter"])]


def _table(kind: str, path: str) -> Layout:
    return Layout(path, kind, path, has_splits=True)


SOURCES = {
    "openi": (
        _table("table", "openi/reports.csv"),
        Layout("openi/ecgen-radiology/*.xml", "openi", "openi/ecgen-radiology", images="openi/NLMCXR_png"),
    ),
    "laterals": (
        _table("laterals", "openi/laterals.csv"),
        Layout("openi/NLMCXR_png/*.png", "laterals", "openi/NLMCXR_png"),
    ),
    "nih": (Layout("nih/splits.csv", "nih", "nih", has_splits=True), Layout("nih/Data_Entry_2017*.csv", "nih", "nih")),
    "rsna": (
        Layout("rsna/splits.csv", "rsna", "rsna", has_splits=True),
        Layout("rsna/stage_2_train_labels.csv", "rsna", "rsna"),
    ),
    "wingspan": (_table("outlines", "wingspan/index.csv"), Layout("wingspan/wingspan/png", "wingspan", "wingspan")),
    "lung-boxes": (
        _table("boxes", "lung-boxes/index.jsonl"),
        Layout("lung-boxes/annotations/annotations.json", "covid-lungs", "lung-boxes"),
    ),
}
"""For each corpus: a reduced copy of its source, and the source as it is published."""


def main(arguments: list[str] | None = None) -> int:
    """Name every missing source before reading any, then prepare each."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of sources")
    parser.add_argument("output", type=Path, help="gets a folder for each corpus")
    parser.add_argument("--only", nargs="+", choices=SOURCES, default=list(SOURCES), help="default: all")
    args = parser.parse_args(arguments)
    found = {name: [each for each in SOURCES[name] if any(args.data.glob(each.marker))] for name in args.only}
    if missing := [SOURCES[name][-1].marker for name, layouts in found.items() if not layouts]:
        parser.error(f"{args.data} has no {', '.join(missing)}; docs/reference/starter.md says where to get each")
    for name, (layout, *_) in found.items():
        if code := radcarve(["prepare", *layout.arguments(args.data), "-o", str(args.output / name)]):
            return code
    return 0


if __name__ == "__main__":
    sys.exit(main())
