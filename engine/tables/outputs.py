"""Outputs that appear whole or not at all, and never in place of an input."""

from __future__ import annotations

import os
import shutil
import uuid
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from ..errors import JointGapError


def check_destination(destination: Path, inputs: Iterable[Path | str | None] = ()) -> None:
    """Refuse, before any work is done, a destination that is one of `inputs` or that cannot be written."""
    files = [Path(str(source).partition("|")[0]) for source in inputs if source]
    if any(_same_file(destination, file) for file in files):
        raise JointGapError(f"{destination} is also an input and would be overwritten: choose another output.")
    if destination.is_dir():
        raise JointGapError(f"{destination} is a folder: give the name of a file as the output.")
    if destination.exists() and not os.access(destination, os.W_OK):
        raise JointGapError(f"{destination} is read-only: choose another output.")
    with _scratch_folder(destination):
        pass


@contextmanager
def atomic(destination: Path, publish: Callable[[Path, Path], object] = Path.replace) -> Iterator[Path]:
    """Yield a path to write to, which takes the place of `destination` only if the block succeeds."""
    with _scratch_folder(destination) as folder:
        draft = folder / destination.name
        yield draft
        publish(draft, destination.resolve())


@contextmanager
def _scratch_folder(destination: Path) -> Iterator[Path]:
    """A folder on the destination's disk, which also catches the journals and side files of a writer."""
    # Not tempfile's, whose owner-only rights would stay on the output on Windows.
    folder = destination.resolve().parent / f".jointgap-{uuid.uuid4().hex[:12]}"
    try:
        folder.mkdir()
        yield folder
    except OSError as error:
        raise JointGapError(
            f"{destination} cannot be written ({error.strerror or error}): "
            "choose a folder that exists, has space and may be written to."
        ) from error
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def _same_file(one: Path, other: Path) -> bool:
    return one.samefile(other) if one.exists() and other.exists() else one.resolve() == other.resolve()
