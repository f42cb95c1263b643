"""A CA, its certificates and their keys work only together, so they are kept or drawn anew together."""

import base64
import re
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from datetime import datetime
from typing import Any

from cryptography import x509
from cryptography.exceptions import InvalidSignature, UnsupportedAlgorithm
from cryptography.hazmat.primitives.serialization import load_pem_private_key

from cls_controller.objects.drawn.texts import PEM
from cls_controller.objects.secrets import decoded

_IN_BASE64 = base64.b64encode(b"-----BEGI").decode()
_BREAK = re.compile(r"(?:\s|\\n)+")


def blocks_in(text: str) -> list[str]:
    """Its PEM blocks in one spelling, whether it is indented, escaped or in base64."""
    return [_plain(block) for block in PEM.findall(decoded(text) if text.startswith(_IN_BASE64) else text)]


def with_blocks(text: str, kept: Mapping[str, str]) -> str:
    """Each block is replaced in the text's own spelling."""
    if text.startswith(_IN_BASE64) and (inner := decoded(text)) != text:
        return base64.b64encode(with_blocks(inner, kept).encode()).decode()

    def replaced(block: re.Match[str]) -> str:
        line_break = _BREAK.match(block[0].split("-----")[2])
        other = kept.get(_plain(block[0]))
        return other.replace("\n", line_break[0] if line_break else "") if other else block[0]

    return PEM.sub(replaced, text)


def _plain(block: str) -> str:
    _, begin, body, end, _ = block.split("-----")
    return "\n".join([f"-----{begin}-----", *filter(None, _BREAK.split(body)), f"-----{end}-----"])


def still_working(kept: Mapping[str, str], drawn: Collection[str], given: Collection[str]) -> dict[str, str]:
    """`kept` maps `drawn` blocks to earlier ones. Returns it without the families that the earlier ones cannot serve.

    That is so if a member is new, since only the new CA has signed it, if a certificate needs a further name, or if
    a CA that the chart is `given` has changed.
    """
    parsed = {block: _parsed(block) for block in {*drawn, *given, *kept.values()}}
    held = {block: parsed[kept.get(block, block)] for block in (*drawn, *given)}
    links = [(a, b) for a in drawn for b in held if a != b and _belong_together(parsed[a], parsed[b])]
    lost = {a for a, b in links if not _belong_together(held[a], held[b])}
    lost |= {block for block in drawn if not _names(parsed[block]) <= _names(held[block])}
    while more := {a for a, b in links if b in lost} - lost:
        lost |= more
    return {block: earlier for block, earlier in kept.items() if block not in lost}


def first_expiry(blocks: Iterable[str]) -> datetime | None:
    parsed = map(_parsed, blocks)
    return min((each.not_valid_after_utc for each in parsed if isinstance(each, x509.Certificate)), default=None)


def _parsed(block: str) -> Any:
    with suppress(ValueError, TypeError, UnsupportedAlgorithm, x509.InvalidVersion):
        if block.startswith("-----BEGIN CERTIFICATE-"):
            return x509.load_pem_x509_certificate(block.encode())
        # The key is only compared, and checking it takes long.
        return load_pem_private_key(block.encode(), None, unsafe_skip_rsa_key_validation=True)
    return None


def _belong_together(one: Any, other: Any) -> bool:
    with suppress(ValueError, UnsupportedAlgorithm):
        if one and other:
            return one.public_key() == other.public_key() or _issued(one, other) or _issued(other, one)
    return False


def _issued(issuer: Any, certificate: Any) -> bool:
    if isinstance(issuer, x509.Certificate) and isinstance(certificate, x509.Certificate):
        with suppress(ValueError, TypeError, InvalidSignature):
            certificate.verify_directly_issued_by(issuer)
            return True
    return False


def _names(certificate: Any) -> set[x509.GeneralName]:
    with suppress(ValueError, x509.ExtensionNotFound, x509.DuplicateExtension, x509.UnsupportedGeneralNameType):
        if isinstance(certificate, x509.Certificate):
            return set(certificate.extensions.get_extension_for_class(x509.SubjectAlternativeName).value)
    return set()
