"""The storm's people."""

import io
from unittest.mock import AsyncMock

import pytest

from chaos.checker.books import Books
from chaos.checker.world import Record, State
from chaos.people import People
from chaos.plan import Act
from chaos.switchboard import Switchboard


@pytest.mark.parametrize("status", [{"phase": "Progressing", "healthyOn": "r1"}, {"phase": "Failed"}])
async def test_guestbook_is_deleted_once_it_was_ready_or_has_failed(status):
    home, books = AsyncMock(), Books(Record(subjects={"a": [State(0, {"volume": True})]}))
    home.list.return_value = [{"spec": {"locator": {"name": "a"}}, "status": status}]

    await People(home, AsyncMock(), books, Switchboard(1, io.StringIO()), patience=1).do(Act("delete", "a"))

    home.delete.assert_awaited_once()
    assert not books.living
