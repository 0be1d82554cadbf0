"""Runs the engine in a child process, because its libraries crash QGIS when they share one."""

from __future__ import annotations

import json
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from qgis.core import QgsProcessingException, QgsProcessingFeedback

from ..schema import EXIT_DONE, EXIT_PARTIAL, Message
from .child import lines_of, running
from .environment import PLUGIN_FOLDER, find_python
from .text import tr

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
    request = json.dumps([str(PLUGIN_FOLDER.parent), PLUGIN_FOLDER.name, "--messages", *arguments])
    with running(python or find_python(), ["-c", _BOOTSTRAP], request) as process:
        for line in lines_of(process, feedback):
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
