"""Keeping the other cores busy: NumPy, Arrow and DuckDB all let go of the interpreter while they work."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any, TypeVar

# Each task may hold a whole population's scores, so more than two would not fit in 8 GB.
WORKERS = min(os.cpu_count() or 1, 2)

Start = Callable[..., Future[Any]]
Item = TypeVar("Item")
Result = TypeVar("Result")


class _InTurn(Executor):
    """Does each task at once. On one core, threads would only contend for the interpreter."""

    def submit(self, function: Callable[..., Result], /, *arguments: Any, **options: Any) -> Future[Result]:
        done: Future[Result] = Future()
        done.set_result(function(*arguments, **options))
        return done


def _pool() -> Executor:
    return ThreadPoolExecutor(WORKERS) if WORKERS > 1 else _InTurn()


def in_parallel(function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """`map`, in order, working only a few items ahead of the caller."""
    running: deque[Future[Result]] = deque()
    with _pool() as pool:
        for item in items:
            running.append(pool.submit(function, item))
            if len(running) > WORKERS:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()


@contextmanager
def background() -> Iterator[Start]:
    """Gives `start(function, *arguments)`. On leaving, every task has its result and any error is raised."""
    running: deque[Future[object]] = deque()

    def start(function: Callable[..., object], *arguments: object) -> Future[Any]:
        if len(running) >= WORKERS:
            running.popleft().result()
        running.append(pool.submit(function, *arguments))
        return running[-1]

    with _pool() as pool:
        yield start
        for task in running:
            task.result()
