"""Messages as a progress bar for people, or as JSON lines for the QGIS plugin."""

from __future__ import annotations

import sys

from tqdm import tqdm

from ..engine.reporter import Reporter
from ..schema import Message


class MessageReporter(Reporter):
    def send(self, message: Message) -> None:
        print(message.encode(), flush=True)


class ConsoleReporter(Reporter):
    """The result goes to standard output and all else to standard error. The bar needs a terminal."""

    def __init__(self) -> None:
        self._bar: tqdm | None = None

    def send(self, message: Message) -> None:
        if message.kind == "progress":
            self._advance(message)
        elif message.kind == "result":
            self.close()
            encoding = sys.stdout.encoding or "utf-8"  # a pipe's may lack the letters of a path
            print(message.text.encode(encoding, "backslashreplace").decode(encoding))
        else:
            tqdm.write(message.text if message.kind == "info" else f"{message.kind}: {message.text}", file=sys.stderr)

    def _advance(self, message: Message) -> None:
        if self._bar is None:
            self._bar = tqdm(total=1, bar_format="{percentage:3.0f} % |{bar:30}| {desc}", leave=False, disable=None)
        self._bar.set_description_str(message.text, refresh=False)
        self._bar.update((message.fraction or 0) - self._bar.n)

    def close(self) -> None:
        if self._bar is not None:
            self._bar.close()
            self._bar = None
