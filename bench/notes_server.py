"""A REST server on loopback that costs its clients as little time as it can.

It keeps JSON objects at /notes/ID, tells at /reads how many were read since that was last asked,
and prints its port.
"""

import asyncio
import json

notes: dict[str, bytes] = {}
reads = 0


def answer(method: str, path: str, body: bytes) -> tuple[int, bytes]:
    global reads
    if path == "/reads":
        count, reads = reads, 0
        return 200, b"%d" % count
    if method == "POST":
        notes[f"{path}/{json.loads(body)['id']}"] = body
        return 201, body
    if method != "GET":
        return 405, b"{}"
    if path not in notes:
        return 404, b"{}"
    reads += 1
    return 200, notes[path]


async def serve(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    try:
        while True:
            head = (await reader.readuntil(b"\r\n\r\n")).decode()
            method, path, _ = head.split(" ", 2)
            length = head.lower().partition("\ncontent-length:")[2].partition("\r")[0]
            status, body = answer(method, path, await reader.readexactly(int(length or 0)))
            writer.write(
                b"HTTP/1.1 %d \r\nContent-Type: application/json\r\nContent-Length: %d\r\n\r\n%b"
                % (status, len(body), body)
            )
    except (asyncio.IncompleteReadError, ConnectionError):
        writer.close()


async def main() -> None:
    server = await asyncio.start_server(serve, "127.0.0.1", 0)
    print(server.sockets[0].getsockname()[1], flush=True)
    await server.serve_forever()


asyncio.run(main())
