"""Runs the engine in a child process, because its libraries crash QGIS when they share one."""

from __future__ import annotations

import json
import os
import queue
import signal
import subprocess  # nosec B404
import sys
import tempfile
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import IO, Any

from qgis.core import QgsProcessingException, QgsProcessingFeedback

from ..schema import EXIT_DONE, EXIT_PARTIAL, Message
from .environment import PLUGIN_FOLDER, find_python, qgis_python
from .text import tr

POLL_S = 0.05
GRACE_S = 1.0  # for the engine to remove its partial files before it is killed

# `-m jointgap` would run a pip-installed copy. Arguments come on stdin, which has no length limit and no quoting.
# The thread ends the engine if QGIS dies, which it sees from being handed to another parent.
_BOOTSTRAP = """
import json, os, runpy, signal, sys, threading, time
def watch(parent):
    while os.getppid() == parent:
        time.sleep(0.5)
    for number in (signal.SIGTERM, signal.SIGKILL):
        os.killpg(0, number)
        time.sleep(1)
if os.name == "posix":
    threading.Thread(target=watch, args=[os.getppid()], daemon=True).start()
folder, package, *sys.argv[1:] = json.load(sys.stdin)
sys.path.insert(0, folder)
runpy.run_module(package, run_name="__main__")
"""


def run_engine(
    arguments: Sequence[str],
    feedback: QgsProcessingFeedback,
    *,
    python: Path | None = None,
    reword: Callable[[str], str] = str,
) -> dict[str, Any]:
    """Run `jointgap ARGUMENTS`, relay its messages and return its result. Failure and cancel both raise."""
    result: Message | None = None
    errors: list[str] = []
    stray: deque[str] = deque(maxlen=40)
    with _engine(python or find_python(), arguments) as process:
        for line in _lines(process, feedback):
            message = Message.decode(line)
            if message is None:
                stray.append(line.rstrip())
            elif message.kind == "result":
                result = message
            elif message.kind == "error":
                errors.append(reword(message.text))
            else:
                _relay(replace(message, text=reword(message.text)), feedback)
    if result is None or process.returncode not in (EXIT_DONE, EXIT_PARTIAL):
        if stray:
            feedback.pushConsoleInfo("\n".join(stray))
        raise QgsProcessingException("\n".join(errors) or _crash(process.returncode, stray))
    for error in errors:
        feedback.reportError(error)
    feedback.pushInfo(reword(result.text))
    return result.values


def stop_if_canceled(feedback: QgsProcessingFeedback) -> None:
    if feedback.isCanceled():
        raise QgsProcessingException(tr("Canceled: nothing was written."))


def child_environment(python: Path) -> dict[str, str]:
    """QGIS's variables, less those that would point another installation at QGIS's libraries and data."""
    if python.parent == qgis_python().parent:
        return dict(os.environ)
    return {name: value for name, value in os.environ.items() if not name.startswith(("PROJ_", "GDAL_", "PYTHON"))}


@contextmanager
def _engine(python: Path, arguments: Sequence[str]) -> Iterator[subprocess.Popen[str]]:
    """The running engine. Neither it, its workers nor its temporary files outlive the block."""
    with (
        tempfile.TemporaryDirectory(prefix="jointgap-", ignore_cleanup_errors=True) as scratch,
        tempfile.TemporaryFile("w+") as request,
    ):
        json.dump([str(PLUGIN_FOLDER.parent), PLUGIN_FOLDER.name, "--messages", *arguments], request)
        request.seek(0)
        try:
            # No shell, and only the interpreter is not a constant.
            process = subprocess.Popen(  # nosec B603
                [str(python), "-I", "-X", "utf8", "-c", _BOOTSTRAP],
                stdin=request,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                encoding="utf-8",
                errors="replace",
                env={**child_environment(python), "TMPDIR": scratch},
                start_new_session=True,
                creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
            )
        except OSError as error:
            raise QgsProcessingException(
                tr("{python} cannot be started ({cause}): run the algorithm jointgap:setup.").format(
                    python=python, cause=error.strerror
                )
            ) from error
        try:
            yield process
        finally:
            _end(process)


def _lines(process: subprocess.Popen[str], feedback: QgsProcessingFeedback) -> Iterator[str]:
    """What the process prints, until it ends. A thread does the blocking read, so a silent engine can be canceled."""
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


def _relay(message: Message, feedback: QgsProcessingFeedback) -> None:
    if message.kind == "progress":
        feedback.setProgress(100 * (message.fraction or 0))
    elif message.kind == "warning":
        feedback.pushWarning(message.text)
    else:
        feedback.pushInfo(message.text)


def _crash(status: int, output: Sequence[str]) -> str:
    """Why the engine ended without a word of its own."""
    last = output[-1] if output else ""
    if last.startswith(("ModuleNotFoundError", "ImportError")):
        return tr("The engine lacks a package ({cause}): run the algorithm jointgap:setup.").format(cause=last)
    if status < 0:
        return tr("The engine was killed by signal {number}: free some memory and run again.").format(number=-status)
    return tr("The engine stopped with status {status} and no result. {cause}").format(status=status, cause=last)
