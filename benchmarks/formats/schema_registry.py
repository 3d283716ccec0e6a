"""A small Schema Registry on loopback, with the part of Confluent's documented API that clients use.

The tests use it too. It keeps each schema as it was given, and checks no compatibility.
"""

import base64
import json
import ssl
import threading
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any
from urllib.parse import unquote, urlsplit


@dataclass
class LocalRegistry:
    """`failures` gives the HTTP status with which paths that start so are answered."""

    url: str = ""
    login: str | None = None
    failures: dict[str, int] = field(default_factory=dict)
    requests: list[str] = field(default_factory=list)
    schemas: list[dict[str, Any]] = field(default_factory=list)
    subjects: dict[str, list[int]] = field(default_factory=dict)

    def register(self, subject: str, schema: dict[str, Any]) -> int:
        if schema not in self.schemas:
            self.schemas.append(schema)
        id = self.schemas.index(schema) + 1
        if id not in self.subjects.setdefault(subject, []):
            self.subjects[subject].append(id)
        return id

    def answer(self, path: str, authorization: str | None, body: Any) -> tuple[int, Any]:
        self.requests.append(path)
        if self.login and authorization != "Basic " + base64.b64encode(self.login.encode()).decode():
            return 401, {"error_code": 401, "message": "Unauthorized"}
        for start, status in self.failures.items():
            if path.startswith(start):
                return status, {"error_code": status, "message": "A failure"}
        match [unquote(step) for step in path.strip("/").split("/")]:
            case ["subjects"]:
                return 200, list(self.subjects)
            case ["subjects", subject, "versions"] if body:
                return 200, self._version(subject, self.register(subject, body))
            case ["subjects", subject] if body in self.schemas:
                return 200, self._version(subject, self.schemas.index(body) + 1)
            case ["subjects", subject, "versions", version] if subject in self.subjects:
                return 200, self._version(subject, self.subjects[subject][int(version) - 1])
            case ["schemas", "ids" | "guids" as by, given]:
                id = int(given) if by == "ids" else uuid.UUID(given).int
                if 0 < id <= len(self.schemas):
                    return 200, self.schemas[id - 1]
                return 404, {"error_code": 40403, "message": "Schema not found"}
        return 404, {"error_code": 404, "message": "HTTP 404 Not Found"}

    def _version(self, subject: str, id: int) -> dict[str, Any]:
        place = {"subject": subject, "version": self.subjects[subject].index(id) + 1}
        return self.schemas[id - 1] | place | {"id": id, "guid": str(uuid.UUID(int=id))}


@contextmanager
def local_registry(tls: ssl.SSLContext | None = None) -> Iterator[LocalRegistry]:
    registry = LocalRegistry()

    class RequestHandler(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"] or 0)) or "null")
            status, answer = registry.answer(urlsplit(self.path).path, self.headers["Authorization"], body)
            self.send_response(status)
            self.send_header("Content-Type", "application/vnd.schemaregistry.v1+json")
            self.send_header("Content-Length", str(len(content := json.dumps(answer).encode())))
            self.end_headers()
            self.wfile.write(content)

        def do_POST(self) -> None:
            self.do_GET()

        def log_message(self, *arguments: Any) -> None:
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), RequestHandler) as server:
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        registry.url = f"{'https' if tls else 'http'}://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield registry
        finally:
            server.shutdown()
