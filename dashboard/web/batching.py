"""Sends a page to the browser in one go. Sent as it is made, it is laid out again for every few parts."""

import asyncio

from starlette.types import ASGIApp, Message, Receive, Scope, Send
from streamlit.proto.ForwardMsg_pb2 import ForwardMsg

# After this long, a slow page shows what it has so far.
PATIENCE_SECONDS = 0.4


def in_batches(streamlit: ASGIApp) -> ASGIApp:
    async def batched(scope: Scope, receive: Receive, send: Send) -> None:
        held: list[Message] = []
        timer: asyncio.Task[None] | None = None
        drawing = False

        async def release(after: float = 0) -> None:
            nonlocal timer
            if after:
                await asyncio.sleep(after)
            elif timer:
                timer.cancel()
            timer = None
            while held:
                await send(held.pop(0))

        async def hold(message: Message) -> None:
            nonlocal drawing, timer
            held.append(message)
            part = ForwardMsg.FromString(message.get("bytes") or b"")
            kind = part.WhichOneof("type")
            if kind == "new_session":
                drawing = True
            if drawing:
                timer = timer or asyncio.create_task(release(PATIENCE_SECONDS))
            else:
                await release()
            # The message that the script has stopped running comes next, and goes with the rest.
            if kind == "script_finished" and part.script_finished != ForwardMsg.FINISHED_EARLY_FOR_RERUN:
                drawing = False

        try:
            await streamlit(scope, receive, hold)
        finally:
            if timer:
                timer.cancel()

    return batched
