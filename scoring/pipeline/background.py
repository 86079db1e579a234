"""Keeping the other cores busy: NumPy, Arrow and DuckDB all let go of the interpreter while they work."""

import os
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager

# Each task may hold a whole population's scores, so few are allowed at once.
WORKERS = min(os.cpu_count() or 1, 4)

Start = Callable[..., None]


@contextmanager
def background() -> Iterator[Start]:
    """Gives `start(function, *arguments)`. On leaving, every task has finished and any error is raised."""
    running: deque[Future[object]] = deque()

    def start(function: Callable[..., object], *arguments: object) -> None:
        if len(running) >= WORKERS:
            running.popleft().result()
        running.append(pool.submit(function, *arguments))

    with ThreadPoolExecutor(WORKERS) as pool:
        yield start
        for task in running:
            task.result()
