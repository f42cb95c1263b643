"""Downloading an artifact from Flux's source-controller."""

from urllib.parse import urlsplit

import aiohttp

from cls_controller.api.errors import TransientError
from cls_controller.api.reasons import Reason
from cls_controller.lookups.sources.archives import ArchiveLimits
from cls_controller.lookups.sources.artifacts import Artifact

DOWNLOAD_SECONDS = 30


async def download(artifact: Artifact, limits: ArchiveLimits, host: str = "") -> bytes:
    """Verified against its digest. `host` replaces the URL's, which resolves only inside the cluster."""
    content = bytearray()
    timeout = aiohttp.ClientTimeout(total=DOWNLOAD_SECONDS, sock_connect=5)
    try:
        url = urlsplit(artifact.url)._replace(netloc=host).geturl() if host else artifact.url
        # The digest is of the bytes as they are stored, whatever encoding a server claims for them.
        async with (
            aiohttp.ClientSession(timeout=timeout, auto_decompress=False) as session,
            session.get(url, headers={"Accept-Encoding": "identity"}, allow_redirects=False) as response,
        ):
            if response.status != 200:
                raise _failed(f"HTTP {response.status}")
            async for chunk in response.content.iter_any():
                content += chunk
                limits.check_size(len(content))
    except (aiohttp.ClientError, OSError, ValueError) as error:
        raise _failed(type(error).__name__) from None
    artifact.verify(archive := bytes(content))
    return archive


def _failed(cause: str) -> TransientError:
    fix = "let the worker reach source-controller; outside the cluster, set SOURCE_CONTROLLER_LOCALHOST"
    return TransientError(f"its artifact cannot be downloaded ({cause})", fix=fix, reason=Reason.DOWNLOAD_FAILED)
