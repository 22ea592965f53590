"""Where one study's edit is, and getting it to the server.

The states are those that ohif/saving.js describes, and one table of cases tests both.
"""

from __future__ import annotations

import json
import secrets
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from .client import Client, ServerError
from .editing import Edit

Kept = dict[str, Any]


class Shelf:
    """Edits that the server does not have yet, in a folder on this computer. They outlast a crash and a restart."""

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


class Saving:
    def __init__(self, client: Client, shelf: Shelf, kept: Kept) -> None:
        """Start saving an edit that the server may lack."""
        self.client, self.shelf, self.kept = client, shelf, kept
        self.problem = ""
        """Why the last try failed."""
        self.comparison: dict[str, Any] | None = None
        """The two versions, in a conflict."""
        self.on_receipt: Callable[[dict[str, Any]], None] = lambda receipt: None
        self._stored: Edit | None = None
        self._place, self._conflict, self._refused = "untouched", False, False
        self._shelved = True

    @classmethod
    def of(cls, client: Client, shelf: Shelf, case: dict[str, Any]) -> Saving:
        """For a study that was just opened: the annotator's edit from the shelf, or else the server's."""
        key = secrets.token_hex(16)
        for kept in shelf.all():
            if (kept["edit"]["study"], kept["annotator"]) == (case["study"], case["annotator"]):
                # It moves to a key of its own, since the window that put it there may still be open.
                saving = cls(client, shelf, {**kept, "key": key})
                if shelf.put(saving.kept):
                    shelf.remove(kept["key"])
                return saving
        start = {name: case[name] for name in ("annotator", "name", "edit", "stamp")}
        start |= {"schema_version": 1, "key": key, "revision": case["edit"]["revision"], "unanswered": None}
        saving = cls(client, shelf, start)
        saving._stored, saving._place, saving._conflict = case["edit"], case["place"], case["stale"]
        return saving

    @property
    def state(self) -> str:
        """One of untouched, kept, unsaved, draft, submitted and conflict."""
        if self._conflict:
            return "conflict"
        if self._is_behind:
            return "kept" if self._shelved else "unsaved"
        return self._place

    @property
    def is_due(self) -> bool:
        """Whether `flush` has something to do that may succeed."""
        return not self._refused and (self._is_behind or (self._conflict and not self.comparison))

    def set(self, edit: Edit) -> None:
        if edit != self.kept["edit"]:
            self.kept["edit"], self._refused = edit, False
            self._shelve()

    def flush(self) -> None:
        """Send what the server lacks. Raises ServerError."""
        try:
            self._catch_up()
            self.problem = ""
        except ServerError as error:
            # A request that was refused was not stored, and would only be refused again.
            self.problem, self._refused = str(error), 400 <= error.status < 500 and error.status != 401
            if self._refused:
                self.kept["unanswered"] = None
            self._shelve()
            raise

    def submit(self, skip_reason: str | None) -> None:
        """Make the edit the study's label, unless there is a conflict."""
        self.flush()
        if not self._conflict:
            self.kept["unanswered"] = {"edit": self.kept["edit"], "final": {"skip_reason": skip_reason}}
            self.flush()

    def compare(self, mine: Edit | None = None) -> None:
        """Open the comparison again, or on a version that was set aside."""
        mine = mine or {**self.kept["edit"], "revision": self.kept["revision"]}
        self.comparison = self.client.call("POST", "/radcarve/compare", mine)

    def combine(self, choices: Mapping[str, str]) -> dict[str, Any]:
        """End a comparison. The study is to be shown afresh from the answer."""
        assert self.comparison is not None
        mine, stamp = self.comparison["mine"], self.comparison["stamp"]
        try:
            case = self.client.call("POST", "/radcarve/combine", {"mine": mine, "stamp": stamp, "choices": choices})
        except ServerError as error:
            if error.status == 409:
                self.compare(mine)
            raise
        self.shelf.remove(self.kept["key"])
        return case

    @property
    def _is_behind(self) -> bool:
        return bool(self.kept["unanswered"]) or self.kept["edit"] != self._stored

    def _catch_up(self) -> None:
        """A request without an answer may have been stored, so it goes again, unchanged, before any newer one."""
        kept = self.kept
        while self._is_behind:
            kept["unanswered"] = kept["unanswered"] or {"edit": kept["edit"], "final": None}
            edit, final = kept["unanswered"]["edit"], kept["unanswered"]["final"]
            self._shelve()
            request = {
                "edit": {**edit, **(final or {}), "revision": kept["revision"]},
                "final": bool(final),
                "replaces": kept["stamp"],
                "annotator": kept["annotator"],
            }
            receipt = self.client.call("POST", "/radcarve/save", request)
            kept.update(unanswered=None, revision=receipt["revision"], stamp=receipt["stamp"])
            self._stored, self._place, self._conflict = edit, receipt["place"], receipt["conflict"]
            self._shelve()
            self.on_receipt(receipt)
        if self._conflict and not self.comparison:
            self.compare()

    def _shelve(self) -> None:
        """An edit that the server only set aside stays too, so that its conflict comes up again."""
        if self._is_behind or self._place == "aside":
            self._shelved = self.shelf.put(self.kept)
        else:
            self.shelf.remove(self.kept["key"])
