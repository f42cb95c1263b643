"""The output of ytt, for templates kept in a Flux source, a ConfigMap or a Secret."""

import asyncio
import copy
import json
import math
import zlib
from contextlib import suppress
from pathlib import PurePosixPath

from prometheus_client import Counter

from cls_controller.api.base import Json
from cls_controller.api.digests import digest
from cls_controller.api.errors import ControllerError, Interruption, NotYet, PermanentError, TransientError
from cls_controller.api.lookups import ArtifactGone, Reads
from cls_controller.api.reasons import Reason
from cls_controller.api.settings import Settings
from cls_controller.lookups.sources.archives import ArchiveLimits, files_under, inner_path
from cls_controller.lookups.sources.artifacts import FLUX_GROUP, FLUX_PLURALS, Artifact, api_version_of, artifact_of
from cls_controller.lookups.sources.download import download
from cls_controller.lookups.ytt.program import Ytt
from cls_controller.lookups.ytt.secrets import derived_texts, public_part, safe_error
from cls_controller.templates.secret_values import holds_secret
from cls_controller.wire.cache import Cache
from cls_controller.wire.calls import announce

RUNS = Counter("cls_ytt_runs", "Runs of the ytt program.")
KEPT_ARCHIVES = 4
"""Instances with different values share an archive, so a fleet downloads a new revision once."""


class YttLookups:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._ytt = Ytt.limited_by(settings)
        self._limits = ArchiveLimits(settings.ytt_max_source_mib, settings.ytt_max_files)
        self._turns = asyncio.Semaphore(settings.ytt_concurrency)
        self._archives: Cache[bytes] = Cache(KEPT_ARCHIVES)
        self._results: Cache[bytes | PermanentError] = Cache(settings.ytt_cache_size)

    async def look_up(self, request: Json, reads: Reads) -> Json:
        # The starter's read-only passes refuse this call and stop here. Only workers have the resources to run ytt.
        announce("RUN")
        source, values = request["source"], request.get("values") or {}
        kind, namespace, name = source["kind"], source.get("namespace") or reads.namespace, source["name"]
        try:
            path = inner_path(source.get("path", ""))
            artifact = artifact_of(await self._read(kind, namespace, name, reads))
            # As text, since the order of keys shows in the output.
            key = digest([artifact.digest, str(path), json.dumps(values), public_part(values)], 64)
            result = await self._results.get(key, math.inf, lambda: self._result(artifact, path, values))
            if isinstance(result, PermanentError):
                raise copy.copy(result)
        except ControllerError as error:
            raise _about(f"{kind} {namespace}/{name}", error) from None
        return {**json.loads(zlib.decompress(result)), "revision": artifact.revision}

    async def _read(self, kind: str, namespace: str, name: str, reads: Reads) -> Json:
        if namespace != reads.namespace and not self._settings.ytt_allow_cross_namespace:
            problem = "YTT_ALLOW_CROSS_NAMESPACE forbids sources in other namespaces"
            raise PermanentError(problem, fix=f"keep the source in {reads.namespace}", reason=Reason.SOURCE_FORBIDDEN)
        api_version = api_version_of(kind)
        try:
            body = await reads.get(api_version, kind, namespace, name)
        except NotYet:
            if kind not in FLUX_PLURALS:
                raise
            # Reading the CRD makes the starter wake us once Flux is installed. Without RBAC for it, a timer does.
            with suppress(ControllerError):
                definition = f"{FLUX_PLURALS[kind]}.{FLUX_GROUP}"
                await reads.get("apiextensions.k8s.io/v1", "CustomResourceDefinition", "", definition)
            # It may have arrived between the two reads.
            body = await reads.get(api_version, kind, namespace, name)
        if body is None:
            raise NotYet("it does not exist", fix="create it, or correct the name", reason=Reason.SOURCE_MISSING)
        return body

    async def _result(self, artifact: Artifact, path: PurePosixPath, values: Json) -> bytes | PermanentError:
        """The compressed output. A permanent error is cached too, or a template that loops would run on every pass."""
        archive = await self._archive(artifact)
        try:
            async with self._turns:
                return await asyncio.to_thread(self._render, archive, path, values)
        except PermanentError as error:
            # Without its traceback, which holds the unpacked files.
            return copy.copy(error)

    async def _archive(self, artifact: Artifact) -> bytes:
        if not artifact.url:
            return artifact.content
        host = self._settings.source_controller_localhost
        return await self._archives.get(artifact.digest, math.inf, lambda: download(artifact, self._limits, host))

    def _render(self, archive: bytes, path: PurePosixPath, values: Json) -> bytes:
        files = files_under(archive, path, self._limits)
        RUNS.inc()
        has_secrets = holds_secret(values)
        try:
            answer: Json = {"output": self._ytt.render(files, values)}
        except PermanentError as error:
            error.detail = safe_error(error.detail, files, values) if has_secrets else error.detail
            raise
        if has_secrets:
            answer["derived"] = derived_texts(answer["output"], files, values)
        return zlib.compress(json.dumps(answer).encode())


def _about(source: str, error: ControllerError) -> ControllerError:
    """A copy that names the source. Caches share the error itself among all who ask for the same content."""
    families = (NotYet, PermanentError, Interruption, ArtifactGone)
    family = next((each for each in families if isinstance(error, each)), TransientError)
    return family(f"{source}: {error.problem}", fix=error.fix, reason=error.reason, detail=error.detail)
