"""Counts visits in Redis."""

import os
import socket
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import redis

database = redis.from_url(os.environ["REDIS"])


class Shop(BaseHTTPRequestHandler):
    # Buffered, so that a restart cannot part the headers from the body.
    wbufsize = -1

    def do_GET(self) -> None:
        body = f"{os.environ['GREETING']}, visit {database.incr('visits')}\n".encode()
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)


database.ping()
server = ThreadingHTTPServer(("", 8080), Shop)
with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
    systemd.sendto(b"READY=1", os.environ["NOTIFY_SOCKET"])
server.serve_forever()
