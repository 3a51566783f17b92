"""A SOCKS5 proxy on loopback that leads to one local port, whichever host it is asked for."""

import selectors
import socket
import threading
from socketserver import StreamRequestHandler, ThreadingTCPServer


class Proxy(ThreadingTCPServer):
    """`hosts` are those that it was asked for. With no `port` it hangs up, as a network that is down does."""

    daemon_threads = True

    def __init__(self, port=None):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.port, self.hosts = port, []
        self.url = f"socks5://127.0.0.1:{self.server_address[1]}"
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def close(self):
        self.shutdown()
        self.server_close()


class _Handler(StreamRequestHandler):
    def handle(self):
        read = self.rfile.read
        read(read(2)[1])
        self.wfile.write(b"\x05\x00")
        is_name = read(4)[3] == 3
        self.server.hosts.append(read(read(1)[0]).decode() if is_name else socket.inet_ntoa(read(4)))
        read(2)
        self.wfile.write(bytes([5, 0 if self.server.port else 3, 0, 1, 0, 0, 0, 0, 0, 0]))
        if self.server.port:
            with socket.create_connection(("127.0.0.1", self.server.port)) as far:
                _relay(self.connection, far)


def _relay(near, far):
    # Not select.select, which refuses the high descriptors of a process that has run many tests.
    with selectors.DefaultSelector() as selector:
        selector.register(near, selectors.EVENT_READ, far)
        selector.register(far, selectors.EVENT_READ, near)
        while True:
            for ready, _ in selector.select():
                if not (data := ready.fileobj.recv(1 << 16)):
                    return
                ready.data.sendall(data)
