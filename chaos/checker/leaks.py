"""Searching histories, logs, instances and reports for secrets."""

import base64
import re
from collections.abc import Iterator

from chaos.checker.world import Record, Violation

# Every secret is one long word, and so is its base64. Searching the distinct words is far quicker than the texts.
_WORD = re.compile(rb"[A-Za-z0-9+/]{24,}")


def leaks(record: Record) -> Iterator[Violation]:
    secrets = dict(_secrets(record))
    for place, texts in record.texts.items():
        words = b" ".join({word for text in texts for word in _WORD.findall(text)})
        for secret, name in secrets.items():
            if any(form in words for form in _forms(secret.encode())):
                yield Violation("secret", f"{name} is in {place}")


def _secrets(record: Record) -> Iterator[tuple[str, str]]:
    for states in record.subjects.values():
        for body in (state.body for state in states if state.body):
            for line in body["spec"].get("serviceAccountSigningKey", "").splitlines()[1:-1]:
                yield line, f"the signing key of {body['name']}"
    for key, passwords in record.passwords.items():
        yield from ((password, f"the password of {key}") for password in passwords)
    yield from ((secret, "a credential of the controller") for secret in record.other_secrets)


def _forms(secret: bytes) -> Iterator[bytes]:
    yield secret
    # Inside a longer text, its base64 depends on where it starts, and the ends depend on its neighbours.
    for start in range(3):
        yield base64.b64encode(secret[start:])[:-4]
