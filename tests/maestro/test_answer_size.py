import pytest

from cls_controller.api.errors import TransientError
from cls_controller.targets.maestro import client
from cls_controller.targets.maestro.access import MaestroAccess
from tests.lookups.site import respond, serving


async def test_rest_answer_is_read_up_to_the_cap_and_refused_past_it(monkeypatch):
    monkeypatch.setattr(client, "MAX_ANSWER", 100)
    bundle = '{"kind": "ResourceBundle"}'
    async with serving() as site:
        maestro = client.MaestroClient(MaestroAccess(site.url.removeprefix("http://"), site.url, "far", "us"), 10)
        try:
            site.answer = respond(text=bundle.ljust(100))
            assert await maestro.get("a") == {"kind": "ResourceBundle"}
            site.answer = respond(text=bundle.ljust(101))
            with pytest.raises(TransientError, match="is over 100 bytes; check restEndpoint"):
                await maestro.get("a")
        finally:
            await maestro.close()
