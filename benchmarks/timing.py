"""Time rivals side by side, and print Markdown tables."""

import statistics
import time


def timed(function):
    """The seconds that one call takes, and its result."""
    start = time.perf_counter()
    result = function()
    return time.perf_counter() - start, result


def race(*functions, repeats=5):
    """Each function's median seconds and last result, over interleaved runs after a warm-up."""
    results = [function() for function in functions]
    times = [[] for _ in functions]
    for _ in range(repeats):
        for i, function in enumerate(functions):
            results[i] = None  # a result that is kept makes the next run fault in fresh memory
            seconds, results[i] = _rested(function)
            times[i].append(seconds)
    return list(zip(map(statistics.median, times), results, strict=True))


def _rested(function):
    time.sleep(0.15)  # BLAS threads spin for a while after a call, which would tax the next rival
    return timed(function)


def print_header(*names):
    print()
    print_row(*names)
    print("|" + "---|" * len(names))


def print_row(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)
