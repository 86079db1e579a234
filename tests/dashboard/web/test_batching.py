import asyncio

from streamlit.proto.ForwardMsg_pb2 import ForwardMsg

from dashboard.web import batching

STARTED = ForwardMsg(new_session={"name": "page"})
PART = ForwardMsg(delta={"new_element": {"text": {"body": "part"}}})
RESTARTED = ForwardMsg(script_finished=ForwardMsg.FINISHED_EARLY_FOR_RERUN)
FINISHED = ForwardMsg(script_finished=ForwardMsg.FINISHED_SUCCESSFULLY)
IDLE = ForwardMsg(session_status_changed={"script_is_running": False})


def sent_after_each(*parts):
    """How many messages the browser has had after each part. They must come in order."""
    messages = [{"type": "websocket.send", "bytes": part.SerializeToString()} for part in parts]
    sent, counts = [], []

    async def streamlit(scope, receive, send):
        for message in messages:
            await send(message)
            await asyncio.sleep(0.001)
            counts.append(len(sent))

    async def browser(message):
        sent.append(message)

    asyncio.run(batching.in_batches(streamlit)({}, None, browser))
    assert sent == messages[: len(sent)]
    return counts


def test_a_page_is_held_until_it_is_whole_even_through_a_change_of_page(monkeypatch):
    monkeypatch.setattr(batching, "PATIENCE_SECONDS", 60)
    assert sent_after_each(IDLE, STARTED, RESTARTED, IDLE, STARTED, PART, FINISHED, IDLE) == [*[1] * 7, 8]


def test_a_slow_page_shows_what_it_has(monkeypatch):
    monkeypatch.setattr(batching, "PATIENCE_SECONDS", 1e-9)
    assert sent_after_each(STARTED, PART, PART)[-1] >= 2
