"""Spacing out the retries of a crowd. Each run backs off alone, so a hundred behind one dead target fill a worker."""

BURST = 10
INTERVAL_SECONDS = 0.5
LONGEST_SECONDS = 60


class RetrySpacing:
    """A bucket of tokens for each reason, so that one outage does not delay the retry of anything else."""

    def __init__(self) -> None:
        self._booked_until: dict[str, float] = {}

    def book(self, reason: str, now: float) -> float:
        """Seconds until this retry's turn."""
        self._booked_until = {each: until for each, until in self._booked_until.items() if until > now}
        free = BURST * INTERVAL_SECONDS
        until = min(self._booked_until.get(reason, now) + INTERVAL_SECONDS, now + free + LONGEST_SECONDS)
        self._booked_until[reason] = until
        return round(max(0, until - now - free), 2)
