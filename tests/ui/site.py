"""A running `memflow ui`, and plain HTTP requests to it."""

import json
import subprocess
import sys
from contextlib import closing
from http.client import HTTPConnection
from urllib.parse import parse_qs, urlencode, urlsplit


class Site:
    def __init__(self, home, *options):
        command = [sys.executable, "-m", "memflow", "--home", str(home), *options, "ui"]
        self.process = subprocess.Popen(
            command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, encoding="utf-8"
        )
        self.url = self.process.stdout.readline().strip()
        assert self.url, self.process.communicate()[1]
        parts = urlsplit(self.url)
        self.port, self.token = parts.port, parse_qs(parts.query)["token"][0]
        self.origin = f"http://{parts.netloc}"
        self._output = None

    def stop(self):
        """Gives all that it printed after the URL."""
        if self._output is None:
            self.process.terminate()
            self._output = "".join(self.process.communicate(timeout=60))
        return self._output

    def request(self, path, body=None, **headers):
        """A GET, or with a body a POST. Gives the status, the text and the headers."""
        with closing(HTTPConnection("127.0.0.1", self.port, timeout=60)) as connection:
            connection.request("GET" if body is None else "POST", path, body, headers)
            response = connection.getresponse()
            return response.status, response.read().decode(), response.headers

    def read(self, name, /, status=200, **values):
        return self._document(status, f"/{self.token}/api/{name}?{urlencode(values)}")

    def change(self, name, /, status=200, **values):
        return self._document(status, f"/{self.token}/api/{name}", json.dumps(values))

    def _document(self, expected, path, body=None):
        status, text, _ = self.request(path, body)
        assert status == expected, text
        return json.loads(text)
