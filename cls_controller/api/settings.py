"""Settings, from the environment. Each may be prefixed CLS_CONTROLLER_, which wins."""

import re
from datetime import timedelta
from typing import Annotated, Any, Literal
from urllib.parse import urlsplit

from pydantic import (
    AfterValidator,
    AliasChoices,
    AliasGenerator,
    BeforeValidator,
    Field,
    ValidationError,
    ValidationInfo,
)
from pydantic_settings import BaseSettings, SettingsConfigDict

from cls_controller.api.errors import SetupError
from cls_controller.api.written import parse_duration


def _duration(value: Any) -> Any:
    return parse_duration(value) if isinstance(value, str) else value


def split_address(address: str) -> tuple[str, int]:
    host, colon, port = address.rpartition(":")
    if not colon or not port.isdecimal() or int(port) > 65535:
        raise ValueError("is not an address; write host:port, or :port for every interface")
    return host.strip("[]"), int(port)


def _address(value: str) -> str:
    if value not in ("", "0"):
        split_address(value)
    return "" if value == "0" else value


def _url(value: str) -> str:
    try:
        parts = urlsplit(value)
        usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        usable = False
    if value and not (usable and value.isprintable()):
        raise ValueError("is not a URL; write one such as http://cls-backend/api/v1")
    return value.rstrip("/")


def _matching(pattern: str, fix: str) -> AfterValidator:
    def check(value: str) -> str:
        if value and not re.fullmatch(pattern, value):
            raise ValueError(f"cannot be {value!r:.60}; {fix}")
        return value

    return AfterValidator(check)


def _serves_every_config(value: bool, others: ValidationInfo) -> bool:
    if value and (others.data.get("controller_name") or others.data.get("config_name")):
        raise ValueError("adds a config, but CONTROLLER_NAME or CONFIG_NAME allows only one; run it in its own process")
    return value


Span = Annotated[timedelta, BeforeValidator(_duration)]
Address = Annotated[str, AfterValidator(_address)]
Name = Annotated[str, _matching(r"[A-Za-z0-9][A-Za-z0-9._-]{0,252}", "use letters, digits, dots and dashes")]
Label = Annotated[
    str, _matching(r"[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?", "use up to 63 lower-case letters, digits and dashes")
]
Email = Annotated[str, _matching(r"[!-~]+", "write an address without spaces")]
Level = Annotated[str, _matching(r"(?i)debug|info|warn|warning|error", "use debug, info, warning or error")]


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        alias_generator=AliasGenerator(validation_alias=lambda name: AliasChoices(f"cls_controller_{name}", name)),
        env_ignore_empty=True,
        frozen=True,
    )

    controller_name: Name = ""
    config_name: Name = ""
    config_namespace: Label = "cls-system"
    installation: Label = ""

    api_base_url: Annotated[str, AfterValidator(_url)] = ""
    controller_email: Email = "controller@system.local"
    project_id: str = ""
    events_subscription: str = ""
    credentials_file: str = ""
    pubsub_emulator_host: str = ""
    push_addr: Address = ""
    organization_route: str = Field(
        default="/organizations/{id}", pattern=r"^(/([A-Za-z0-9._~-]|\{id\}|\{domain\})+)*/?$"
    )
    organization_status_method: Literal["PUT", "POST"] = "PUT"
    cincinnati_base_url: Annotated[str, AfterValidator(_url)] = ""
    lookup_timeout: Span = Field(default=timedelta(seconds=10), gt=timedelta(0))
    lookup_max_bytes: int = Field(default=16 * 1024 * 1024, ge=1)

    target_concurrency: int = Field(default=16, ge=1)
    target_timeout: Span = Field(default=timedelta(seconds=10), gt=timedelta(0))
    target_idle: Span = timedelta(minutes=10)
    maestro_agent_timeout: Span = timedelta(minutes=2)
    max_watches: int = Field(default=500, ge=0)
    allow_kubeconfig_exec: bool = False
    allow_kubeconfig_files: bool = False
    allow_insecure_targets: bool = False
    google_endpoints: str = "*.gke.goog"
    google_token_uri: Annotated[str, AfterValidator(_url)] = "https://oauth2.googleapis.com/token"

    metrics_addr: Address = "127.0.0.1:8080"
    probe_addr: Address = "127.0.0.1:8081"
    log_level: Level = "info"
    temporal_ui_url: Annotated[str, AfterValidator(_url)] = ""

    sweep_interval: Span = Field(default=timedelta(minutes=10), ge=timedelta(seconds=1))
    wake_rate: float = Field(default=100, gt=0)
    brake_count: int = Field(default=3, ge=0)
    brake_percent: float = Field(default=1, ge=0, le=100)
    commit_wait: Span = timedelta(seconds=30)
    deletion_wait: Span = timedelta(minutes=2)
    enable_watches: bool = True
    absorb_ticks: bool = True
    memo_size: int = Field(default=1000, ge=0)
    observe_only: bool = False

    enable_ytt_sources: Annotated[bool, AfterValidator(_serves_every_config)] = False
    source_controller_localhost: Address = ""
    ytt_allow_cross_namespace: bool = True
    ytt_concurrency: int = Field(default=2, ge=1)
    ytt_cache_size: int = Field(default=5000, ge=0)
    ytt_cpu_time: Span = Field(default=timedelta(seconds=20), gt=timedelta(0))
    ytt_max_memory_mib: int = Field(default=512, ge=1)
    ytt_max_output_mib: int = Field(default=4, ge=1)
    ytt_max_source_mib: int = Field(default=64, ge=1)
    ytt_max_files: int = Field(default=10_000, ge=1)

    @classmethod
    def load(cls, **flags: Any) -> "Settings":
        try:
            return cls(**{f"cls_controller_{name}": value for name, value in flags.items() if value})
        except ValidationError as error:
            first = error.errors()[0]
            name = str(first["loc"][0]).upper().removeprefix("CLS_CONTROLLER_")
            problem = first["msg"].removeprefix("Value error, ")
            separator = " " if first["type"] == "value_error" else ": "
            raise SetupError(f"the setting {name}{separator}{problem}") from None

    @property
    def only_config(self) -> str:
        """The one config that this process serves; empty if it serves all in its namespace."""
        return self.config_name or self.controller_name

    @property
    def subscriptions(self) -> list[str]:
        listed = [name.strip() for name in self.events_subscription.split(",") if name.strip()]
        return listed or [f"cls-{self.controller_name or 'controller'}-events"]

    @property
    def scope(self) -> str:
        """Tells this deployment's task queue, Schedule and Lease from any other's."""
        return self.prefixed("/".join(filter(None, [self.config_namespace, self.controller_name or self.config_name])))

    @property
    def task_queue(self) -> str:
        return f"{self.scope}/cls-controller"

    def prefixed(self, name: str) -> str:
        return f"{self.installation}/{name}" if self.installation else name

    def serves(self, config: str) -> bool:
        return self.only_config in ("", config)

    def controller_for(self, config: str) -> str:
        return self.controller_name or config
