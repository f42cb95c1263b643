"""A client for the cluster that a Secret leads to."""

import os
import ssl
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager

from kubernetes.aio.client.configuration import Configuration

from cls_controller.kube.client import KubeClient, Remote
from cls_controller.targets.remote.access import Access, File, Secret
from cls_controller.targets.remote.tokens import Bearer, fetcher, read_file


def remote_client(access: Access, secret: Secret, seconds: float) -> KubeClient:
    configuration = Configuration(host=access.server, tls_server_name=access.server_name or None)
    if access.proxy:
        configuration.proxy = access.proxy
    renew = None
    if not isinstance(access.bearer, str):
        bearer = Bearer(fetcher(access.bearer, secret, seconds))
        configuration.refresh_api_key_hook = bearer.provide  # type: ignore[assignment]
        renew = bearer.discard
    elif access.bearer:
        configuration.api_key["BearerToken"] = f"Bearer {access.bearer}"
    remote = Remote(f"the cluster of the Secret {secret.name}", _tls(access, secret))
    return KubeClient(configuration, renew, seconds, remote)


def _tls(access: Access, secret: Secret) -> ssl.SSLContext:
    authority, certificate, key = (
        read_file(each, secret) if isinstance(each, File) else each
        for each in (access.authority, access.certificate, access.key)
    )
    try:
        context = ssl.create_default_context(cadata=authority.decode("ascii", "ignore") or None)
    except (ssl.SSLError, ValueError):
        raise secret.invalid("the CA is not a PEM certificate", "give the cluster's CA") from None
    # As in Go: any given certificate is an anchor, an intermediate too, and it may lack optional extensions.
    context.verify_flags = (context.verify_flags | ssl.VERIFY_X509_PARTIAL_CHAIN) & ~ssl.VERIFY_X509_STRICT
    if not access.verify:
        context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    if access.certificate:
        with _private_path(certificate) as certificate_path, _private_path(key) as key_path:
            try:
                # Without a password, OpenSSL would ask the terminal for one.
                context.load_cert_chain(certificate_path, key_path, password="")
            except ssl.SSLError:
                fix = "give a PEM certificate and its own key, unencrypted"
                raise secret.invalid("the client certificate cannot be used", fix) from None
    return context


@contextmanager
def _private_path(content: bytes) -> Iterator[str]:
    """`ssl` loads a key only from a path. This one leads to a file with no name, on Linux in memory."""
    with open(os.memfd_create("key"), "w+b") if sys.platform == "linux" else tempfile.TemporaryFile() as file:
        file.write(content)
        file.seek(0)
        yield f"/dev/fd/{file.fileno()}"
