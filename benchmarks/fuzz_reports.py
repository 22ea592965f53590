"""Fuzzes the reader of reports. It needs atheris, and is not part of the tests.

python benchmarks/fuzz_reports.py SCRATCH_FOLDER -max_total_time=600 -timeout=20
"""

import csv
import sys
from importlib import import_module
from pathlib import Path

_CASES = Path(__file__).resolve().parent.parent / "tests/language/reports"


def main() -> None:
    atheris = import_module("atheris")
    with atheris.instrument_imports(include=["radcarve.language", "radcarve_training.data"]):
        from radcarve.language.reading import read
        from radcarve.language.vocabulary import load_vocabulary
        from radcarve_training.data.linking import link_report, statements_of
    vocabulary = load_vocabulary()

    def check(data: bytes) -> None:
        try:
            entries = link_report(data.decode(errors="replace"), vocabulary).entries
        except ValueError as error:
            assert str(error).startswith("the report"), "a report is set aside without a reason"
            return
        for entry in entries:
            assert entry.says or entry.reason, "a sentence is neither labelled nor listed"
            readings = [read(statement.text, vocabulary) for statement in statements_of(entry, vocabulary)]
            said = {each.finding for reading in readings for each in reading.positives if not each.secondary}
            labels = {each.finding for each in entry.mentions if each.status != "absent" and not each.secondary}
            assert said == labels, "a statement does not read as its labels"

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
