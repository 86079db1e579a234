"""Messages and progress. They go to standard error, which leaves standard output for results."""

import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext

from rich.console import Console
from rich.text import Text

console = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)


def say(message: str) -> None:
    console.print(message)


@contextmanager
def step(doing: str) -> Iterator[None]:
    """Show a spinner while a long step runs, then how long it took."""
    started = time.perf_counter()
    with console.status(Text(doing)) if console.is_terminal else nullcontext():
        yield
    say(f"{doing} ({time.perf_counter() - started:.1f} s)")
