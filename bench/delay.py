"""delay.py MILLISECONDS FIRST COUNT: relays each of those ports on loopback to the one 1000 below.

It adds so much to a round trip, and does not limit the rate.
"""

import asyncio
import sys
from functools import partial

DELAY, FIRST, COUNT = map(int, sys.argv[1:])


async def copy(source: asyncio.StreamReader, sink: asyncio.StreamWriter) -> None:
    later = partial(asyncio.get_running_loop().call_later, DELAY / 2000)
    try:
        while data := await source.read(1 << 16):
            later(sink.write, data)
    except ConnectionError:
        pass
    later(sink.close)


async def relay(
    port: int, reader: asyncio.StreamReader, writer: asyncio.StreamWriter
) -> None:
    # What TCP's own handshake would take.
    await asyncio.sleep(DELAY / 1000)
    far_reader, far_writer = await asyncio.open_connection("127.0.0.1", port - 1000)
    await asyncio.gather(copy(reader, far_writer), copy(far_reader, writer))


async def main() -> None:
    for port in range(FIRST, FIRST + COUNT):
        await asyncio.start_server(partial(relay, port), "127.0.0.1", port)
    await asyncio.Future()


asyncio.run(main())
