"""Downloading a chart from an HTTP repository or an OCI registry.

Helm is not asked to: it would get the network and the credentials, and it checks no digest of an HTTP repository.
"""

import asyncio
import hashlib
import json
import re
from typing import Any, NamedTuple

import httpx

from cls_controller.api.base import Json, dig
from cls_controller.api.errors import TransientError
from cls_controller.api.reasons import Reason
from cls_controller.lookups.helm.access import Access
from cls_controller.lookups.helm.indexes import listing_of, no_chart, no_version
from cls_controller.lookups.sources.archives import MIB, ArchiveLimits
from cls_controller.lookups.sources.download import DOWNLOAD_SECONDS, is_in_cluster
from cls_controller.wire.http import http_client, read_capped
from cls_controller.wire.retry_after import seconds_asked

MAX_REDIRECTS = 5
_MANIFEST = "application/vnd.oci.image.manifest.v1+json"
_LAYERS = ("application/vnd.cncf.helm.chart.content.v1.tar+gzip", "application/tar+gzip")
_LOOPBACK = ("localhost", "127.0.0.1", "::1")


class _Answer(NamedTuple):
    status: int
    headers: httpx.Headers
    body: bytes
    url: httpx.URL
    """Where the redirects have ended."""

    def json(self) -> Any:
        try:
            return json.loads(self.body)
        except (ValueError, RecursionError):
            return None


async def download_chart(chart: Json, access: Access, limits: ArchiveLimits) -> bytes:
    """Verified against the digest that the repository gives."""
    timeout = httpx.Timeout(None, connect=5)
    try:
        url = httpx.URL(chart["repository"].rstrip("/") + "/")
        async with (
            asyncio.timeout(DOWNLOAD_SECONDS),
            http_client(timeout=timeout, verify=access.tls(), direct=is_in_cluster(str(url))) as client,
        ):
            session = _Session(client, access, url, limits)
            if url.scheme == "oci":
                return await session.from_registry(url.copy_with(path=url.path + chart["name"]), chart["version"])
            return await session.from_index(chart["name"], chart["version"])
    except (httpx.HTTPError, httpx.InvalidURL, OSError, ValueError) as error:
        if "CERTIFICATE_VERIFY_FAILED" in str(error):
            problem, fix = "the repository's certificate is not trusted", "put its CA in secretRef's Secret, as ca.crt"
            raise TransientError(problem, fix=fix, reason=Reason.UNTRUSTED_CERTIFICATE) from None
        raise _failed(type(error).__name__) from None


class _Session:
    def __init__(self, client: httpx.AsyncClient, access: Access, repository: httpx.URL, limits: ArchiveLimits) -> None:
        self._client = client
        self._access = access
        self._repository = repository
        self._limits = limits
        self._token = ""

    async def from_index(self, name: str, version: str) -> bytes:
        index = await self._get(self._repository.join("index.yaml"), self._access.basic)
        if index.status == 404:
            problem, fix = "the repository has no index.yaml", "correct chart.repository; a registry starts with oci://"
            raise TransientError(problem, fix=fix, reason=Reason.CHART_NOT_FOUND)
        listing = await asyncio.to_thread(listing_of, self._body(index), name, version)
        url = self._repository.join(listing.url)
        if url.scheme == "oci":
            return await self.from_registry(url.copy_with(path=url.path.partition(":")[0]), listing.version)
        archive = self._body(await self._get(url, self._login_for(url)))
        return _verified(archive, listing.digest) if listing.digest else archive

    async def from_registry(self, chart: httpx.URL, version: str) -> bytes:
        host = "registry-1.docker.io" if chart.host == "docker.io" else chart.host
        base, login = chart.copy_with(scheme="https", host=host, path=f"/v2{chart.path}/"), self._login_for(chart)
        # A tag cannot hold a plus.
        path = f"manifests/{version.replace('+', '_')}"
        try:
            manifest = await self._ask(base.join(path), login)
        except httpx.ConnectError as error:
            # As in Docker, only a registry on this machine may go without TLS.
            if host not in _LOOPBACK or "CERTIFICATE" in str(error):
                raise
            base = base.copy_with(scheme="http")
            manifest = await self._ask(base.join(path), login)
        if manifest.status == 404:
            tags = dig((await self._ask(base.join("tags/list"), login)).json(), "tags")
            raise no_version([str(tag) for tag in reversed(tags)]) if tags and isinstance(tags, list) else no_chart()
        self._body(manifest)
        layers = found if isinstance(found := dig(manifest.json(), "layers"), list) else []
        digest = next((str(dig(each, "digest")) for each in layers if dig(each, "mediaType") in _LAYERS), "")
        if not re.fullmatch(r"sha(256|512):[0-9a-f]+", digest):
            problem = "what the registry has under this name is not a Helm chart"
            raise TransientError(problem, fix="correct chart.name", reason=Reason.INVALID_CHART)
        return _verified(self._body(await self._ask(base.join(f"blobs/{digest}"), login)), digest)

    def _login_for(self, url: httpx.URL) -> str:
        """As in Helm, credentials go only to the repository's own host."""
        own = self._repository
        is_own = url.netloc == own.netloc and (url.scheme != "http" or own.scheme == "http")
        return self._access.basic if is_own else ""

    async def _ask(self, url: httpx.URL, login: str) -> _Answer:
        """A registry tells in its refusal how to log in."""
        answer = await self._get(url, self._token, _MANIFEST)
        # A host that it redirects to must not be able to ask for the password.
        if answer.status != 401 or answer.url.netloc != url.netloc:
            return answer
        scheme, _, rest = answer.headers.get("WWW-Authenticate", "").partition(" ")
        asked = dict(re.findall(r'(\w+)="([^"]*)"', rest))
        self._token = login
        if scheme.lower() == "bearer" and "realm" in asked:
            realm = httpx.URL(asked.pop("realm"))
            if realm.scheme not in ("https", url.scheme):
                raise _failed("its token service has no TLS")
            query = {name: asked[name] for name in ("service", "scope") if name in asked}
            granted = await self._get(realm.copy_merge_params(query), login)
            self._body(granted)
            self._token = f"Bearer {dig(granted.json(), 'token') or dig(granted.json(), 'access_token')}"
        return await self._get(url, self._token, _MANIFEST) if self._token else answer

    async def _get(self, url: httpx.URL, authorization: str, accept: str = "*/*") -> _Answer:
        headers = {"Accept": accept} | ({"Authorization": authorization} if authorization else {})
        request = self._client.build_request("GET", url, headers=headers)
        for _ in range(MAX_REDIRECTS + 1):
            response = await self._client.send(request, stream=True)
            try:
                body = await read_capped(response.aiter_raw(), self._limits.mebibytes * MIB)
            finally:
                await response.aclose()
            if body is None:
                raise self._limits.too_large()
            if not response.next_request:
                return _Answer(response.status_code, response.headers, body, request.url)
            # httpx has removed the credentials if it leads to another host.
            request = response.next_request
            if request.url.scheme not in ("https", url.scheme):
                raise _failed("a redirect leaves TLS")
        raise _failed("too many redirects")

    def _body(self, answer: _Answer) -> bytes:
        if answer.status in (401, 403):
            problem, fix = "the repository wants credentials", "give chart.secretRef, or correct the chart's name"
            if self._access.basic:
                problem, fix = "the repository refuses the credentials", "correct the Secret that chart.secretRef names"
            raise TransientError(f"{problem} (HTTP {answer.status})", fix=fix, reason=Reason.CREDENTIALS_REFUSED)
        if answer.status != 200:
            raise _failed(f"HTTP {answer.status}").again(
                seconds_asked(answer.status, answer.headers.get("Retry-After"))
            )
        return answer.body


def _verified(archive: bytes, digest: str) -> bytes:
    algorithm = "sha512" if digest.startswith("sha512:") else "sha256"
    if (found := hashlib.new(algorithm, archive).hexdigest()) != digest.rpartition(":")[2].lower():
        problem = f"digest mismatch: the download is {algorithm}:{found}, which is not what the repository lists"
        raise TransientError(problem, fix="have the chart published again", reason=Reason.DIGEST_MISMATCH)
    return archive


def _failed(cause: str) -> TransientError:
    fix = "check chart.repository, and let the worker reach it"
    return TransientError(f"it cannot be downloaded ({cause})", fix=fix, reason=Reason.DOWNLOAD_FAILED)
