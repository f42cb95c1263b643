"""The metrics of instances by phase and of configs by state, counted when they are scraped."""

from collections import Counter
from collections.abc import Callable, Iterable
from typing import get_args

from prometheus_client import REGISTRY
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from cls_controller.api.config import ConfigState
from cls_controller.api.instance import Phase


class Census(Collector):
    def __init__(self) -> None:
        self.source: Callable[[], Iterable[tuple[str, Phase]]] = tuple
        """Each instance's config and phase. Only the leader has any, so a sum over replicas is right."""
        self.configs: Callable[[], Iterable[tuple[str, ConfigState]]] = tuple

    def collect(self) -> Iterable[GaugeMetricFamily]:
        family = GaugeMetricFamily("cls_instances", "Instances, by config and phase.", labels=["config", "phase"])
        counts = Counter(self.source())
        for config in sorted({config for config, _ in counts}):
            for phase in Phase:
                family.add_metric([config, phase.value], counts[config, phase])
        about = "1 for the state that a config's last edit is in, and 0 for the others."
        states = GaugeMetricFamily("cls_config_state", about, labels=["config", "state"])
        for config, current in self.configs():
            for state in get_args(ConfigState):
                states.add_metric([config, state], state == current)
        return [family, states]


CENSUS = Census()
REGISTRY.register(CENSUS)
