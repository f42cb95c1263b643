"""Seeded and brief, unless FUZZ says how many times longer to search; then each run draws anew."""

import copy
import functools
import os
import resource
import signal

import psutil
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

LONGER = int(os.environ.get("FUZZ") or 0)
CPU_SECONDS = 10
MEMORY = 2**30


def fuzzed(examples, **strategies):
    """Like `given`. An example that runs away fails, instead of taking the machine with it."""

    def decorate(test):
        @functools.wraps(test)
        def guarded(*arguments, **drawn):
            handler = signal.signal(signal.SIGVTALRM, _ran_away)
            memory = resource.getrlimit(resource.RLIMIT_AS)
            resource.setrlimit(resource.RLIMIT_AS, (psutil.Process().memory_info().vms + MEMORY, memory[1]))
            signal.setitimer(signal.ITIMER_VIRTUAL, CPU_SECONDS)
            try:
                test(*arguments, **drawn)
            finally:
                signal.setitimer(signal.ITIMER_VIRTUAL, 0)
                resource.setrlimit(resource.RLIMIT_AS, memory)
                signal.signal(signal.SIGVTALRM, handler)

        return settings(
            max_examples=examples * (LONGER or 1),
            derandomize=not LONGER,
            database=None,
            deadline=None,
            suppress_health_check=list(HealthCheck),
        )(given(**strategies)(guarded))

    return decorate


def _ran_away(*_):
    raise AssertionError(f"one example took {CPU_SECONDS} s of processor time")


def one_of(*choices):
    return st.sampled_from(choices)


def joined(parts, most, separator="", least=0):
    return st.lists(parts, min_size=least, max_size=most).map(separator.join)


def form(pattern, *parts):
    """The pattern, with a part drawn for each `@`."""
    texts = pattern.split("@")
    return st.tuples(*parts).map(lambda drawn: "".join(map("".join, zip(texts, [*drawn, ""], strict=True))))


def spliced(originals, pieces):
    """Text or bytes with up to three stretches replaced by a piece."""

    def splice(original, edits):
        for place, length, piece in edits:
            at = place * len(original) // 997
            original = original[:at] + piece + original[at + length :]
        return original

    return st.builds(splice, originals, st.lists(st.tuples(st.integers(0, 997), st.integers(0, 3), pieces), max_size=3))


ABSENT = object()
ODD_VALUES = one_of(
    *(ABSENT, None, True, 0, -1, 1.5, 2**63, 10**400, "", "x", "\0", "\ud800", "a.b", "True", "[]", "{", "1"),
    *("2026-01-01", "0001-01-01T00:00:00+23:59", float("nan"), [], [None], [[]], ["x"], [{}], {}, {"x": {}}),
)


def mutated(original, values=ODD_VALUES):
    """A JSON value with up to three of its parts dropped or replaced."""

    def mutate(edits):
        result = copy.deepcopy(original)
        # Deeper places first, so that each path still leads somewhere.
        for (*parents, last), value in sorted(edits.items(), key=lambda edit: -len(edit[0])):
            holder = functools.reduce(lambda outer, key: outer[key], parents, result)
            if value is ABSENT and isinstance(holder, dict):
                del holder[last]
            else:
                holder[last] = None if value is ABSENT else copy.deepcopy(value)
        return result

    return st.dictionaries(one_of(*_paths(original)), values, min_size=1, max_size=3).map(mutate)


def _paths(value):
    if isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield (key,)
            yield from ((key, *path) for path in _paths(item))
