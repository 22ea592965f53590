"""Finding repeats among more keys than fit in memory."""

import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager


@contextmanager
def first_values() -> Iterator[Callable[[str, str], str]]:
    """Gives a function that remembers the first value of each key on disk, as `dict.setdefault` does in memory."""
    with closing(sqlite3.connect("")) as database:
        database.execute("CREATE TABLE seen (key BLOB PRIMARY KEY, value BLOB) WITHOUT ROWID")

        def first(key: str, value: str) -> str:
            row = [text.encode(errors="surrogatepass") for text in (key, value)]
            database.execute("INSERT OR IGNORE INTO seen VALUES (?, ?)", row)
            (found,) = database.execute("SELECT value FROM seen WHERE key = ?", row[:1]).fetchone()
            return found.decode(errors="surrogatepass")

        yield first
