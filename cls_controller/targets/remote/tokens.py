"""Bearer tokens that expire: from Google, a kubeconfig's plugin or a file."""

import asyncio
import json
import math
import os
import time
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from kubernetes.aio.client.configuration import Configuration

from cls_controller.api.errors import TransientError
from cls_controller.api.reasons import Reason
from cls_controller.targets.remote.access import File, Google, Plugin, Secret

SCOPES = ["https://www.googleapis.com/auth/cloud-platform"]
EARLY_SECONDS = 60
FILE_SECONDS = 120

Fetch = Callable[[], Awaitable[tuple[str, float]]]
"""Returns a token and the Unix time at which it expires."""

# google-auth blocks. In the default pool, a hanging token endpoint would hold up everybody's name resolution.
_GOOGLE_THREADS = ThreadPoolExecutor(8, "google-auth")


class Bearer:
    """Keeps one client's token fresh, with one fetch at a time."""

    def __init__(self, fetch: Fetch) -> None:
        self._fetch = fetch
        self._ends = 0.0
        self._fetching = asyncio.Lock()

    async def provide(self, configuration: Configuration) -> None:
        async with self._fetching:
            if time.time() > self._ends - EARLY_SECONDS:
                token, self._ends = await self._fetch()
                configuration.api_key["BearerToken"] = f"Bearer {token}"

    async def discard(self, _: Configuration) -> None:
        self._ends = 0


def fetcher(source: File | Plugin | Google, secret: Secret, seconds: float) -> Fetch:
    if isinstance(source, Google):
        return _GoogleTokens(source, secret, seconds).fetch
    if isinstance(source, Plugin):
        return lambda: _from_plugin(source, secret, seconds)

    async def from_file() -> tuple[str, float]:
        return secret.token(read_file(source, secret).decode(errors="replace")), time.time() + FILE_SECONDS

    return from_file


def read_file(file: File, secret: Secret) -> bytes:
    try:
        return Path(file.path).read_bytes()
    except (OSError, ValueError):
        raise secret.invalid("a file that the kubeconfig names cannot be read", "mount it, or embed it") from None


def _no_token(source: str, secret: Secret, error: Exception, fix: str) -> TransientError:
    problem = f"{source} gave no token for the Secret {secret.name} ({type(error).__name__})"
    return TransientError(problem, fix=fix, reason=Reason.TOKEN_UNAVAILABLE)


async def _from_plugin(plugin: Plugin, secret: Secret, seconds: float) -> tuple[str, float]:
    asked = {"apiVersion": plugin.api_version, "kind": "ExecCredential", "spec": {"interactive": False}}
    environment = {**os.environ, **plugin.environment, "KUBERNETES_EXEC_INFO": json.dumps(asked)}
    nowhere, pipe = asyncio.subprocess.DEVNULL, asyncio.subprocess.PIPE
    try:
        process = await asyncio.create_subprocess_exec(
            *plugin.command, env=environment, stdin=nowhere, stdout=pipe, stderr=nowhere
        )
        try:
            output, _ = await asyncio.wait_for(process.communicate(), seconds)
        finally:
            with suppress(ProcessLookupError):
                process.kill()
        status = json.loads(output)["status"]
        token, ends = secret.token(status["token"]), status.get("expirationTimestamp")
        return token, datetime.fromisoformat(ends).timestamp() if ends else math.inf
    except (OSError, ValueError, LookupError, TypeError, AttributeError) as error:
        raise _no_token("the exec plugin", secret, error, "check that the worker can run it") from None


class _GoogleTokens:
    def __init__(self, google: Google, secret: Secret, seconds: float) -> None:
        self._key = google.key
        self._secret = secret
        self._seconds = seconds
        self._credentials: Any = None

    async def fetch(self) -> tuple[str, float]:
        return await asyncio.get_running_loop().run_in_executor(_GOOGLE_THREADS, self._refresh)

    def _refresh(self) -> tuple[str, float]:
        # Loaded only by those who use it.
        from google.auth.transport.requests import Request

        transport = Request()

        def request(*arguments: Any, **options: Any) -> Any:
            return transport(*arguments, **{**options, "timeout": self._seconds})

        credentials = self._credentials = self._credentials or self._load(request)
        try:
            credentials.refresh(request)
        # google-auth raises any type of error for a malformed answer, and some of them quote it.
        except Exception as error:
            raise self._failure(error) from None
        ends = credentials.expiry.replace(tzinfo=UTC).timestamp() if credentials.expiry else math.inf
        return credentials.token, ends

    def _load(self, request: Any) -> Any:
        import google.auth
        from google.oauth2.service_account import Credentials

        try:
            if self._key:
                return Credentials.from_service_account_info(self._key, scopes=SCOPES)  # type: ignore[no-untyped-call]
            return google.auth.default(SCOPES, request)[0]
        except Exception as error:
            if self._key:
                raise self._secret.invalid("the private key cannot be read", "give the key file unchanged") from None
            raise self._failure(error) from None

    def _failure(self, error: Exception) -> TransientError:
        own = "check that Workload Identity is set up for the controller's service account"
        fix = "check that the key and its account are enabled, and that Google can be reached" if self._key else own
        return _no_token("Google", self._secret, error, fix)
