"""Running the tasks, here or on a Dask cluster, with progress, time left and checkpoints."""

from __future__ import annotations

import datetime
import time
from collections.abc import Iterator, Sequence
from functools import partial

from ..errors import JointGapError
from ..reporter import Reporter
from ..vision.model import SHIPPED_MODEL, Model
from .checkpoints import Checkpoints
from .planning import Task
from .work import Outcome, perform

_CONNECT_TIMEOUT_S = 10


def run_tasks(
    tasks: Sequence[Task], model: Model, checkpoints: Checkpoints | None, scheduler: str | None, reporter: Reporter
) -> dict[Task, Outcome]:
    """Every task's outcome, in the order of the tasks."""
    outcomes = {task: Outcome(findings) for task in tasks if checkpoints and (findings := checkpoints.load(task))}
    if outcomes:
        reporter.info(f"Resuming: {len(outcomes)} of {len(tasks)} images are done already.")
    waiting = [task for task in tasks if task not in outcomes]
    clock = _Clock(waiting, len(outcomes), reporter)
    # Each worker has its own copy of the shipped model, wherever its package lies.
    path = None if model.path == SHIPPED_MODEL else model.path.absolute()
    if scheduler:
        finished = _on_cluster(waiting, partial(perform, model_path=path, model_name=model.name), scheduler, reporter)
    else:
        finished = ((task, perform(task, path, model.name, partial(clock.show, task))) for task in waiting)
    for task, outcome in finished:
        outcomes[task] = outcome
        if checkpoints and outcome.findings:
            checkpoints.save(task, outcome.findings)
        clock.finish(task)
    return {task: outcomes[task] for task in tasks}


def _on_cluster(
    tasks: Sequence[Task], work: partial[Outcome], scheduler: str, reporter: Reporter
) -> Iterator[tuple[Task, Outcome]]:
    """Dask gives a dead worker's tasks to another, and gives up on an image that kills one after another."""
    try:
        from distributed import Client, KilledWorker, as_completed
    except ImportError as error:
        raise JointGapError("A cluster needs Dask: install it with pip install 'jointgap[cluster]'.") from error
    try:
        with Client(scheduler, timeout=_CONNECT_TIMEOUT_S, set_as_default=False) as client:
            if not client.nthreads():
                reporter.warning(f"The cluster at {scheduler} has no worker yet; waiting for one.")
            futures = {client.submit(work, task, pure=False): task for task in tasks}
            for future in as_completed(futures, loop=client.loop):
                task = futures.pop(future)
                try:
                    yield task, future.result()
                except KilledWorker:
                    yield (
                        task,
                        Outcome(failure=f"{task.mosaic.paths[0].name} killed every worker: give them more memory."),
                    )
    except Exception as error:  # Dask's errors share no base class
        raise JointGapError(
            f"The cluster at {scheduler} failed ({error}): check that it runs, with this JointGap on every worker."
        ) from error


class _Clock:
    """Progress by pixels, since images differ greatly in size."""

    def __init__(self, tasks: Sequence[Task], resumed: int, reporter: Reporter) -> None:
        self._pixels = {task: task.pixels for task in tasks}
        self._total, self._done = sum(self._pixels.values()), 0.0
        self._finished, self._count = resumed, resumed + len(tasks)
        self._reporter, self._start = reporter, time.monotonic()

    def show(self, task: Task, share: float) -> None:
        fraction = min((self._done + share * self._pixels[task]) / self._total, 1)
        text = f"{self._finished} of {self._count} images" if self._count > 1 else task.mosaic.paths[0].name
        if fraction > 0:
            left_s = (time.monotonic() - self._start) * (1 - fraction) / fraction
            text += f", {datetime.timedelta(seconds=round(left_s))} left"
        self._reporter.progress(fraction, text)

    def finish(self, task: Task) -> None:
        self._finished += 1
        self.show(task, 1)
        self._done += self._pixels[task]
