"""One module for each command, with `add_arguments(parser)` and `run(arguments, reporter) -> exit status`."""

from ..engine.reporter import Reporter

__all__ = ["Reporter"]
