"""How long Pub/Sub keeps a message for a starter that has died."""

from unittest.mock import Mock

import pytest
from google.cloud.pubsub_v1.subscriber._protocol.streaming_pull_manager import StreamingPullManager

from starter.pubsub import PullSource


async def test_a_killed_starters_messages_return_within_fifteen_seconds():
    client = Mock(**{"subscribe.side_effect": ConnectionError})
    with pytest.raises(ConnectionError):
        await PullSource(client, "project", "events", Mock(), Mock())._stream()
    stream = StreamingPullManager(Mock(), "events", client.subscribe.call_args.kwargs["flow_control"])
    assert stream._stream_ack_deadline <= 15
