"""Finished tasks, kept in the user's cache folder until their run has ended well, so that a stopped run resumes."""

from __future__ import annotations

import hashlib
import os
import time
from contextlib import suppress
from pathlib import Path

from ..errors import JointGapError
from ..rasters.mosaic import open_raster
from ..reporter import Reporter
from ..tables.outputs import atomic
from ..vision.gauge import SHIPPED_GAUGE
from .planning import Task

_KEPT_FOR_S = 30 * 24 * 3600


class Checkpoints:
    """A task is known by all that decides its findings: its files, where it looks, the model and this code."""

    def __init__(self, model_name: str, reporter: Reporter) -> None:
        self._folder = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "jointgap"
        self._reporter = reporter
        self._files: dict[Task, Path] = {}
        self._run = hashlib.sha256(model_name.encode())
        engine = Path(__file__).parents[1]
        for source in [engine.parent / "schema.py", SHIPPED_GAUGE, *sorted(engine.rglob("*.py"))]:
            self._run.update(source.read_bytes())

    def load(self, task: Task) -> str | None:
        """Call it before the task is performed, so that a file that changes meanwhile is measured again."""
        with suppress(OSError, JointGapError):
            self._files[task] = self._folder / f"{self._key(task)}.json"
            return self._files[task].read_text(encoding="utf-8") or None
        return None

    def save(self, task: Task, findings: str) -> None:
        if task not in self._files:
            return
        try:
            self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            with atomic(self._files[task]) as draft:
                draft.write_text(findings, encoding="utf-8")
        except (OSError, JointGapError):
            self._reporter.warning(f"{self._folder} cannot be written, so this run cannot resume if it is stopped.")
            self._files.clear()

    def clear(self) -> None:
        """Forget this run's tasks, and those of runs that nobody came back to."""
        with suppress(OSError):
            abandoned = [
                file for file in self._folder.glob("*.json") if file.stat().st_mtime < time.time() - _KEPT_FOR_S
            ]
            for file in [*self._files.values(), *abandoned]:
                file.unlink(missing_ok=True)

    def _key(self, task: Task) -> str:
        facts: list[object] = [task.mosaic.tiles, task.mosaic.transform[:6], task.crs and task.crs.to_wkt()]
        facts += [shape.wkb for shape in (task.near, *task.decks) if shape is not None]
        for path in task.mosaic.paths:
            with open_raster(path) as dataset:  # with its overviews and masks, and the sources of a VRT
                facts += [(name, (stat := Path(name).stat()).st_size, stat.st_mtime_ns) for name in dataset.files]
        key = self._run.copy()
        key.update(ascii(facts).encode())
        return key.hexdigest()
