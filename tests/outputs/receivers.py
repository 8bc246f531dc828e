"""Receivers on loopback."""

import json
import socket
import ssl
import time
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread
from types import SimpleNamespace

import trustme


def certificates(folder, name="127.0.0.1"):
    """Writes ca.pem, and a server's and a client's certificate and key."""
    authority = trustme.CA()
    authority.cert_pem.write_to_path(folder / "ca.pem")
    for party, identity in (("server", name), ("client", "sensor.example")):
        issued = authority.issue_cert(identity)
        issued.cert_chain_pems[0].write_to_path(folder / f"{party}.pem")
        issued.private_key_pem.write_to_path(folder / f"{party}.key")


def server_context(folder):
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH, cafile=folder / "ca.pem")
    context.load_cert_chain(folder / "server.pem", folder / "server.key")
    return context


@contextmanager
def closed_port():
    """A TCP port of ours on which nothing listens."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield held.getsockname()[1]


def until(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return result


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        request = SimpleNamespace(path=self.path, headers=self.headers, body=body)
        self.server.requests.append(request)
        status = self.server.answer(request)
        if status is None:
            self.close_connection = True
            return
        if status == 200:
            self.server.taken.append(json.loads(body))
        echo = str(self.headers["Authorization"])
        self.send_response(status, echo)
        self.send_header("Location", "/elsewhere")
        self.send_header("Content-Length", len(echo))
        self.end_headers()
        self.wfile.write(echo.encode())

    def log_message(self, *_):
        pass


@contextmanager
def webhook(context=None):
    """Its `answer` gives the status for a request, or None to hang up. It echoes the secret, as some servers do."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        if context:
            server.socket = context.wrap_socket(server.socket, server_side=True)
        server.requests, server.taken, server.answer = [], [], lambda _: 200
        server.handle_error = lambda *_: None
        server.url = f"http{'s' * bool(context)}://127.0.0.1:{server.server_port}"
        Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
