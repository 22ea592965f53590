"""The headline table, in the terminal."""

from rich import box
from rich.console import Console
from rich.table import Table

from radcarve_training.evaluation import wording
from radcarve_training.evaluation.results import COLUMNS, Column, Evaluation, Row

_MARKS = {"better": " +", "worse": " !", "unclear": " ?", None: ""}
_LOG_WIDTH = 200
_ASCII = str.maketrans("−–", "--")  # Not every terminal or log can encode the page's dashes.


def print_headline(evaluation: Evaluation) -> None:
    console = Console(markup=False, highlight=False)
    if not console.is_terminal:
        console.width = _LOG_WIDTH
    if rows := evaluation.headline().rows:
        table = Table(wording.scope(evaluation.split), "Count", *COLUMNS.values(), box=box.SIMPLE_HEAD, pad_edge=False)
        for row in rows:
            cells = (_cell(row, column).translate(_ASCII) for column in COLUMNS)
            table.add_row(row.name, wording.size(row), *cells)
        console.print(table)
        console.print(
            "Brackets are 95% intervals. Beside a control they are of the system minus that control, and the system is "
            "better (+), worse (!) or not told apart (?)."
        )
    for note in evaluation.notes:
        console.print(note, soft_wrap=True)


def _cell(row: Row, column: Column) -> str:
    if (score := row.scores.get(column)) is None:
        return (row.unavailable or "") if column == "system" else ""
    if column != "system":
        gain = wording.interval(row.differences[column])
        return f"{wording.value(score)}{_MARKS[wording.verdict(row, column)]} {gain}"
    return " ".join(filter(None, (wording.value(score), wording.interval(score), wording.counts(score))))
