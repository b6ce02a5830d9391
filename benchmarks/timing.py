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
    for function in functions:
        function()
    runs = [[_rested(function) for function in functions] for _ in range(repeats)]
    return [
        (statistics.median(seconds for seconds, _ in own), own[-1][1])
        for own in zip(*runs, strict=True)
    ]


def _rested(function):
    time.sleep(0.15)  # BLAS threads spin for a while after a call, which would tax the next rival
    return timed(function)


def print_header(*names):
    print()
    print_row(*names)
    print("|" + "---|" * len(names))


def print_row(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)
