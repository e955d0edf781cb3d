"""Threads that last for one call, so that a process may fork at any other time."""

import os
import threading
import time
from collections.abc import Callable, Sequence


def count_threads(n_jobs: int | None, n_worthwhile: int) -> int:
    """How many threads to use on a job that has enough work for `n_worthwhile` of them."""
    if n_worthwhile <= 1 or n_jobs == 1:
        return 1
    if n_jobs is not None and n_jobs > 0:
        return min(n_jobs, n_worthwhile)
    affinity = getattr(os, "sched_getaffinity", None)
    n_cores = len(affinity(0)) if affinity else os.cpu_count() or 1
    limit = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
    if n_jobs is not None:
        n_cores += 1 + n_jobs
    elif limit.isdecimal() and int(limit):
        n_cores = min(n_cores, int(limit))
    return max(1, min(n_cores, n_worthwhile))


def spans(n: int, n_spans: int) -> list[tuple[int, int]]:
    """Cut range(n) into at most `n_spans` even pieces."""
    n_spans = min(n, n_spans)
    return [(n * i // n_spans, n * (i + 1) // n_spans) for i in range(n_spans)]


def _is_running(thread: threading.Thread, launch_deadline: float) -> bool:
    """`is_alive` is wrong once Ctrl-C has cut `start` or `join` short."""
    is_launched = thread.ident is not None or time.monotonic() < launch_deadline
    return is_launched and thread in threading.enumerate()


class _CancelledError(Exception):
    pass


class Team:
    """Shares work among threads, the caller's included. One failure, or Ctrl-C, stops them all."""

    def __init__(self, size: int) -> None:
        self.size = size
        self._errors: list[BaseException] = []

    def check(self) -> None:
        """Long work calls this now and then, to stop early."""
        if self._errors:
            raise _CancelledError

    def map[Item, Result](
        self, work: Callable[[int, Item], Result], items: Sequence[Item]
    ) -> list[Result]:
        """`work(member, item)` for each item, where `member` numbers the thread from 0."""
        if self.size == 1 or len(items) < 2:
            return [work(0, item) for item in items]
        results: dict[int, Result] = {}
        waiting = iter(range(len(items)))
        lock = threading.Lock()

        def serve(member: int) -> None:
            try:
                while not self._errors:
                    with lock:
                        index = next(waiting, None)
                    if index is None:
                        return
                    results[index] = work(member, items[index])
            except BaseException as error:
                self._errors.append(error)

        threads = []
        try:
            for member in range(1, min(self.size, len(items))):
                threads.append(threading.Thread(target=serve, args=(member,)))
                try:
                    threads[-1].start()
                except RuntimeError:  # the system has no more to give, so fewer do the work
                    break
            serve(0)
        except BaseException as error:
            self._errors.append(error)
        # The threads write to the caller's memory, so they must end before it moves on.
        launch_deadline = time.monotonic() + 1
        while threads:
            try:
                if not _is_running(threads[-1], launch_deadline):
                    threads.pop()
                elif threads[-1].is_alive():
                    threads[-1].join(0.1)
                else:
                    time.sleep(0.001)
            except BaseException as error:
                self._errors.append(error)
        if self._errors:
            raise self._errors[0]
        return [results[index] for index in range(len(items))]
