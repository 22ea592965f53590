"""Edits that the server does not have yet, in a folder on this computer. They outlast a crash and a restart."""

from __future__ import annotations

import json
from contextlib import suppress
from pathlib import Path
from typing import Any

Kept = dict[str, Any]


class Shelf:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def put(self, kept: Kept) -> bool:
        """Whether it could be written."""
        partial = self.folder / f"{kept['key']}.partial"
        try:
            self.folder.mkdir(parents=True, exist_ok=True, mode=0o700)
            partial.write_text(json.dumps(kept))
            partial.replace(partial.with_suffix(".json"))
        except OSError:
            return False
        return True

    def remove(self, key: str) -> None:
        with suppress(OSError):
            (self.folder / f"{key}.json").unlink()

    def all(self) -> list[Kept]:
        """What every window has put here."""
        found = []
        for path in sorted(self.folder.glob("*.json")):
            with suppress(OSError, ValueError):
                found.append(json.loads(path.read_bytes()))
        return [kept for kept in found if kept.get("schema_version") == 1]
