"""A child Python that can be canceled, and of which nothing is left afterwards."""

from __future__ import annotations

import os
import queue
import signal
import subprocess  # nosec B404
import sys
import tempfile
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from qgis.core import QgsProcessingException, QgsProcessingFeedback

from .environment import qgis_python
from .text import tr

POLL_S = 0.05
GRACE_S = 1.0  # for the engine to remove its partial files before it is killed


def stop_if_canceled(feedback: QgsProcessingFeedback) -> None:
    if feedback.isCanceled():
        raise QgsProcessingException(tr("Canceled: nothing was written."))


def child_environment(python: Path) -> dict[str, str]:
    """QGIS's variables, less those that would point another installation at QGIS's libraries and data."""
    if python.parent == qgis_python().parent:
        return dict(os.environ)
    return {name: value for name, value in os.environ.items() if not name.startswith(("PROJ_", "GDAL_", "PYTHON"))}


@contextmanager
def running(
    python: Path, arguments: Sequence[str], stdin: str = "", variables: Mapping[str, str] | None = None
) -> Iterator[subprocess.Popen[str]]:
    """The running Python. Neither it, its workers nor its temporary files outlive the block."""
    with (
        tempfile.TemporaryDirectory(prefix="jointgap-", ignore_cleanup_errors=True) as scratch,
        tempfile.TemporaryFile("w+") as request,
    ):
        request.write(stdin)
        request.seek(0)
        try:
            # No shell, so no argument is ever interpreted.
            process = subprocess.Popen(  # nosec B603
                [str(python), "-I", "-u", "-X", "utf8", *arguments],
                stdin=request,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                encoding="utf-8",
                errors="replace",
                env={**child_environment(python), **(variables or {}), "TMPDIR": scratch},
                start_new_session=True,
                creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
            )
        except OSError as error:
            raise QgsProcessingException(
                tr("{python} cannot be started ({cause}): run jointgap:setup with a working Python.").format(
                    python=python, cause=error.strerror
                )
            ) from error
        try:
            yield process
        finally:
            _end(process)


def lines_of(process: subprocess.Popen[str], feedback: QgsProcessingFeedback) -> Iterator[str]:
    """What the process prints, until it ends. A thread does the blocking read, so a silent child can be canceled."""
    lines: queue.SimpleQueue[str] = queue.SimpleQueue()
    reader = threading.Thread(target=_pump, args=(process.stdout, lines), daemon=True)
    reader.start()
    while reader.is_alive() or not lines.empty():
        stop_if_canceled(feedback)
        if process.poll() is not None:
            _end(process)  # orphaned workers would hold the pipe open
        with suppress(queue.Empty):
            yield lines.get(timeout=POLL_S)


def _pump(stream: IO[str], lines: queue.SimpleQueue[str]) -> None:
    with stream:
        for line in stream:
            lines.put(line)


def _end(process: subprocess.Popen[str]) -> None:
    process.terminate()
    with suppress(subprocess.TimeoutExpired):
        process.wait(GRACE_S)
    if sys.platform != "win32":
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, signal.SIGKILL)
    process.wait()
