"""CPU time and peak memory of `radcarve audit` on made-up queue records, with one model and with two.

    python -m benchmarks.audit_scale REPORTS.csv [--studies 50000] [--baseline OTHER/bin/radcarve]

The signed reports are drawn from the `findings` and `impression` of REPORTS.csv, such as Open-i's. With `--baseline`,
that program audits the first model in place of this one, and the exit code is 1 if two models here take more than that.
"""

import argparse
import csv
import json
import random
import sys
import tempfile
from datetime import date, timedelta
from pathlib import Path

from benchmarks.prepare_scale import usage_of

_FINDINGS = (
    *("aortic tortuosity", "cardiomegaly", "hyperinflation", "low lung volumes"),
    *("nodule or mass", "opacity", "pleural effusion", "pneumothorax"),
)


def write_site(folder: Path, reports: list[str], studies: int) -> None:
    """Two queues, `a` and `b`, of the same studies over a year, and `signed.csv`."""
    rng = random.Random(0)
    with (folder / "signed.csv").open("w", newline="", encoding="utf-8") as file:
        table = csv.writer(file)
        table.writerow(("accession", "report", "ward"))
        for at in range(studies):
            day = date(2026, 1, 1) + timedelta(days=at * 365 // studies)
            # No two are the same text, so that each must be read.
            table.writerow(
                (f"A{at}", f"INDICATION: Order {at}.\n{rng.choice(reports)}", rng.choice(("ED", "ICU", "Outpatient")))
            )
            exam = {"accession": f"A{at}", "date": str(day), "sex": rng.choice("FM"), "age": rng.randrange(18, 90)}
            exam |= {"view": rng.choice(("AP", "PA")), "device": f"Room {rng.randrange(4)}"}
            for model in "ab":
                record = {
                    "image": f"2.25.{at}",
                    "study_uid": f"1.2.{at}",
                    "exam": exam,
                    "model": {"name": model, "version": "1", "sha256": model * 64},
                    "findings": {name: _finding(name, rng.random() ** 8) for name in _FINDINGS},
                    "unfamiliarity": rng.random(),
                }
                path = folder / model / f"records/{day}/{at}.json"
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_text(json.dumps(record))


def _finding(name: str, probability: float) -> dict[str, object]:
    said = {"status": "present", "sentence": f"There is {name}."} if probability > 0.7 else {"status": "undecided"}
    return {**said, "probability": round(probability, 4)}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("reports", type=Path)
    parser.add_argument("--studies", type=int, default=50_000)
    parser.add_argument("--baseline", type=Path)
    args = parser.parse_args()
    with args.reports.open(encoding="utf-8", newline="") as file:
        reports = [f"FINDINGS: {row['findings']}\nIMPRESSION: {row['impression']}" for row in csv.DictReader(file)]
    ours, runs = [sys.executable, "-m", "radcarve"], {}
    with tempfile.TemporaryDirectory() as scratch:
        write_site(folder := Path(scratch), reports, args.studies)
        for name, program, models in (("two", ours, "ab"), ("one", [args.baseline] if args.baseline else ours, "a")):
            options = ["--reports", folder / "signed.csv", "-o", folder / name]
            runs[name] = usage_of([*program, "audit", *(folder / model for model in models), *options])
            print(name, runs[name], file=sys.stderr)
        compared = json.loads((folder / "two/audit.json").read_bytes())["differences"][0]["studies"]
    ratios = {measure: round(runs["two"][measure] / runs["one"][measure], 2) for measure in runs["one"]}
    print(json.dumps({"studies": args.studies, "compared": compared, "runs": runs, "ratios": ratios}, indent=2))
    return int(bool(args.baseline) and max(ratios.values()) > 1)


if __name__ == "__main__":
    sys.exit(main())
