"""Spacing out the retries of a crowd. Each run backs off alone, so a hundred behind one dead target fill a worker."""

from cls_controller.api.instance import Phase
from cls_controller.api.passes import Outcome
from cls_controller.targets.guard import UNREACHABLE

BURST = 5
INTERVAL_SECONDS = 2
LONGEST_SECONDS = 60


class RetrySpacing:
    """A bucket of tokens for each outage. Its summary names the target, so one outage does not delay another's."""

    def __init__(self) -> None:
        self._booked_until: dict[str, float] = {}

    def book(self, outcome: Outcome, now: float) -> float:
        """Seconds until this retry's turn."""
        if outcome.phase != Phase.RETRYING or outcome.reason not in UNREACHABLE:
            return 0
        self._booked_until = {each: until for each, until in self._booked_until.items() if until > now}
        free = BURST * INTERVAL_SECONDS
        until = min(self._booked_until.get(outcome.summary, now) + INTERVAL_SECONDS, now + free + LONGEST_SECONDS)
        self._booked_until[outcome.summary] = until
        return round(max(0, until - now - free), 2)
