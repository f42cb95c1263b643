"""From the backend's answers to what templates see of a cluster or a node pool."""

from datetime import datetime
from typing import Any

from pydantic import AwareDatetime, BaseModel, ConfigDict, Field, ValidationError

from cls_controller.api.base import Json
from cls_controller.api.digests import shorten_name
from cls_controller.api.errors import TransientError
from cls_controller.api.reasons import Reason
from cls_controller.api.refs import Organization
from cls_controller.api.reports import Condition, Report, ReportedError, without_nul
from cls_controller.api.subjects import Present
from cls_controller.objects.labels import CLUSTER_ID, NODEPOOL_ID, ORGANIZATION


class _Answer(BaseModel):
    model_config = ConfigDict(hide_input_in_errors=True)

    @classmethod
    def read(cls, body: Any, what: str) -> Any:
        try:
            return cls.model_validate(body)
        except ValidationError as error:
            fields = ", ".join(".".join(map(str, each["loc"])) or "the body" for each in error.errors()[:5])
            raise TransientError(
                f"{what} is not in the backend's shape: see {fields}", reason=Reason.SPEC_PARSE_FAILED
            ) from None


class _Subject(_Answer):
    id: str = Field(min_length=1)
    name: str
    generation: int
    spec: Json
    cluster_id: str = ""
    created_by: str = ""
    target_project_id: str = ""
    organization_domain: str = ""
    status: Json | None = Field(default=None, exclude=True)


class _Row(_Answer):
    controller_name: str
    observed_generation: int = 0
    conditions: list[Condition] | None = Field(default=None, fail_fast=True)
    metadata: Json | None = None
    last_error: ReportedError | None = None
    last_updated: AwareDatetime | None = None

    def report(self) -> Report:
        return Report(
            generation=self.observed_generation,
            conditions=self.conditions or [],
            metadata=self.metadata or {},
            error=self.last_error,
            sent_at=self.last_updated,
        )


class _Statuses(_Answer):
    status: Json | None = None
    controller_status: list[_Row] | None = Field(fail_fast=True)


def cluster_subject(cluster_body: Any, statuses_body: Any, organization: Organization | None = None) -> Present:
    cluster: _Subject = _Subject.read(cluster_body, "the cluster")
    statuses: _Statuses = _Statuses.read(statuses_body, "the cluster's status")
    variable = cluster.model_dump(exclude={"cluster_id"})
    variable["organization_domain"] = cluster.organization_domain or (organization.domain if organization else "")
    rows = statuses.controller_status or []
    current = {row.controller_name for row in rows if row.observed_generation == cluster.generation}
    if rows:
        # A report of an older generation would give, say, the image of the previous version. It counts as absent.
        listed = {row["controller_name"]: row for row in statuses_body["controller_status"]}
        variable["status"] = {
            **(statuses.status or cluster.status or {}),
            "controller_statuses": {name: row for name, row in listed.items() if name in current},
        }
    reports = {row.controller_name: row.report() for row in rows}
    name = organization.name if organization else cluster.organization_domain
    labels = {CLUSTER_ID: cluster.id, "cluster-id": cluster.id, "cluster-generation": str(cluster.generation)}
    signing_key = cluster.spec.get("serviceAccountSigningKey")
    return Present(
        name=cluster.name,
        generation=cluster.generation,
        cluster_id=cluster.id,
        variables={"cluster": variable, "subject": variable, **({"organization": name} if name else {})},
        awaited=[("cluster", "status"), ("subject", "status")],
        labels=labels | ({ORGANIZATION: shorten_name(organization.name)} if organization else {}),
        secrets=[signing_key] if isinstance(signing_key, str) else [],
        reports=reports,
        reports_read=reports,
        stale_reports=[name for name in reports if name not in current],
    )


def cluster_id_of(nodepool_body: Any) -> str:
    nodepool: _Subject = _Subject.read(nodepool_body, "the node pool")
    if not nodepool.cluster_id:
        raise TransientError(
            "the node pool is not in the backend's shape: see cluster_id", reason=Reason.SPEC_PARSE_FAILED
        )
    return nodepool.cluster_id


def nodepool_subject(nodepool_body: Any, cluster: Present) -> Present:
    nodepool: _Subject = _Subject.read(nodepool_body, "the node pool")
    variable = nodepool.model_dump(include={"id", "cluster_id", "name", "generation", "spec"})
    return Present(
        name=nodepool.name,
        generation=nodepool.generation,
        cluster_id=cluster.cluster_id,
        variables={**cluster.variables, "nodepool": variable, "subject": variable},
        awaited=[("cluster", "status")],
        labels={
            **{label: value for label, value in cluster.labels.items() if label != "cluster-generation"},
            NODEPOOL_ID: nodepool.id,
            "nodepool-id": nodepool.id,
            "nodepool-generation": str(nodepool.generation),
        },
        secrets=cluster.secrets,
        reports=None,
        reports_read=cluster.reports_read,
        stale_reports=cluster.stale_reports,
    )


def report_body(controller: str, report: Report, now: datetime) -> Json:
    error = report.error and {
        "controllerName": controller,
        **report.error.model_dump(mode="json"),
        "timestamp": now.isoformat(),
    }
    return {
        "controller_name": controller,
        "observed_generation": report.generation,
        "conditions": without_nul([condition.model_dump(mode="json") for condition in report.conditions]),
        "metadata": without_nul(report.metadata),
        "last_error": without_nul(error),
    }
