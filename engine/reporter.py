"""How long work tells its caller what is going on."""

from __future__ import annotations

import logging
from collections.abc import Mapping
from typing import Any

from ..schema import Message


class Reporter:
    """Sends warnings and errors to the `jointgap` logger. Override `send` to show messages some other way."""

    def progress(self, fraction: float, text: str = "") -> None:
        self.send(Message("progress", text, fraction=float(fraction)))

    def info(self, text: str) -> None:
        self.send(Message("info", text))

    def warning(self, text: str) -> None:
        self.send(Message("warning", text))

    def error(self, text: str) -> None:
        self.send(Message("error", text))

    def result(self, values: Mapping[str, Any], text: str = "") -> None:
        """What a command made: `values` for programs, `text` for people."""
        self.send(Message("result", text, values=dict(values)))

    def send(self, message: Message) -> None:
        if message.kind in ("warning", "error"):
            logging.getLogger("jointgap").warning(message.text)

    def close(self) -> None:
        """Take down whatever shows the progress."""
