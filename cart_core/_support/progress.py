"""The progress bar of ``verbose=True``, on standard error."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

_N_STEPS = 1000


@contextmanager
def progress_bar(title: str) -> Iterator[Callable[[float], None]]:
    """Show a bar, and yield a function that moves it to the given fraction."""
    from tqdm import tqdm

    layout = "{desc}: {percentage:3.0f}%|{bar}| {elapsed}<{remaining}"
    with tqdm(total=_N_STEPS, desc=title, bar_format=layout, miniters=0) as bar:

        def advance_to(fraction: float) -> None:
            bar.update(max(0, int(min(fraction, 1) * _N_STEPS) - bar.n))

        yield advance_to
        advance_to(1)
