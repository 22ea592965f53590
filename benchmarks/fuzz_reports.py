"""Fuzzes the reader of reports. It needs atheris, and is not part of the tests.

python benchmarks/fuzz_reports.py SCRATCH_FOLDER -max_total_time=600 -timeout=20
"""

import csv
import sys
from importlib import import_module
from pathlib import Path

_CASES = Path(__file__).resolve().parent.parent / "tests/training/data/reports"


def main() -> None:
    atheris = import_module("atheris")
    with atheris.instrument_imports(include=["radcarve.language", "radcarve_training.data"]):
        from radcarve.language.documents.linking import link_report
        from radcarve.language.reading import read
        from radcarve.language.vocabulary import load_vocabulary
    vocabulary = load_vocabulary()

    def check(data: bytes) -> None:
        for entry in link_report(data.decode(errors="replace"), vocabulary).entries:
            assert entry.statements or entry.reason, "a sentence is neither labelled nor listed"
            said = tuple(each for statement in entry.statements for each in read(statement.text, vocabulary).mentions)
            assert said == entry.mentions, "a statement does not read as its labels"

    seeds = Path(sys.argv[1])
    seeds.mkdir(parents=True, exist_ok=True)
    for path in _CASES.glob("*.csv"):
        with path.open(encoding="utf-8", newline="") as file:
            for number, row in enumerate(csv.DictReader(file)):
                (seeds / f"{path.stem}-{number}").write_text(row["report"], encoding="utf-8")
    atheris.Setup(sys.argv, check)
    atheris.Fuzz()


if __name__ == "__main__":
    main()
