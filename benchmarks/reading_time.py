"""Shows that reading takes time in proportion to the text: four times the length should take four times as long.

python benchmarks/reading_time.py
"""

import time
from collections.abc import Callable

from radcarve.language.reading import read
from radcarve.language.vocabulary import load_vocabulary
from radcarve_training.data.linking import link_report

_PIECES = (
    "no edema, ",
    "left, ",
    "scar or ",
    "Edema: no\n",
    "no change in edema, ",
    "a ",
    " \n",
    "Findings: No edema. ",
)


def _seconds(function: Callable[..., object], *arguments: object) -> float:
    start = time.process_time()
    function(*arguments)
    return time.process_time() - start


def main() -> None:
    vocabulary = load_vocabulary()
    link_report("Findings: No edema.", vocabulary)
    print(f"{'repeated text':28}{'one sentence':>14}{'a report':>10}   (time at 40,000 characters over 10,000)")
    for piece in _PIECES:
        short, long = (piece * (length // len(piece)) for length in (10_000, 40_000))
        sentence, report = (
            _seconds(each, long, vocabulary) / _seconds(each, short, vocabulary) for each in (read, link_report)
        )
        print(f"{piece!r:28}{sentence:14.1f}{report:10.1f}")


if __name__ == "__main__":
    main()
