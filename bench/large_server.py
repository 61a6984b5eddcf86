"""A server on loopback whose answers are as large as the path asks for. It prints its port.

/text-N is a JSON string of N bytes, and /list-N a list of N ones. No length is announced.
"""

import contextlib
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class Handler(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        form, _, count = self.path.partition("-")
        if form == "/list":
            body = b"[" + b"1," * (int(count) - 1) + b"1]"
        else:
            body = b'"' + b"x" * (int(count) - 2) + b'"'
        self.send_response(200)
        self.end_headers()
        with contextlib.suppress(ConnectionError):
            self.wfile.write(body)

    def log_message(self, format: str, *args: object) -> None:
        pass


server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
print(server.server_address[1], flush=True)
server.serve_forever()
