"""Rate limits as token buckets."""

import math
from collections.abc import Hashable


class TokenBuckets:
    """One bucket for each key. It holds `burst` tokens, and gains one every `interval` seconds."""

    def __init__(self, interval: float, burst: int = 1, longest_wait: float = math.inf) -> None:
        self._interval = interval
        self._credit = (burst - 1) * interval
        self._longest_wait = longest_wait
        self._full_at: dict[Hashable, float] = {}
        """The least recently used come first. A full bucket needs no entry."""

    def take(self, key: Hashable, now: float) -> float:
        """Reserves a token, and returns the seconds until it may be used."""
        debt = min(max(self._full_at.pop(key, now) - now, 0), self._credit + self._longest_wait)
        while self._full_at and self._full_at[oldest := next(iter(self._full_at))] < now:
            del self._full_at[oldest]
        self._full_at[key] = now + debt + self._interval
        return max(0, debt - self._credit)
