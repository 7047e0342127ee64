"""A stand-in for a Qdrant server's REST API, on loopback.

Requests and responses go through qdrant-client's models, which are generated from Qdrant's OpenAPI description and
refuse unknown fields. Points are kept by its local mode. As in strict mode, only indexed fields can be filtered by.
"""

import json
import re
import threading
import warnings
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

from pydantic import ValidationError
from pydantic_core import to_jsonable_python
from qdrant_client import QdrantClient, models

DONE = models.UpdateResult(operation_id=0, status=models.UpdateStatus.COMPLETED)


class Refusal(Exception):
    pass


class Qdrant:
    def __init__(self):
        self.key, self.address = None, None
        self.created, self.indexes, self.snapshots = {}, {}, {}
        self._points, self._lock = QdrantClient(":memory:"), threading.Lock()

    def answer(self, method, path, body, key):
        if key != self.key:
            raise Refusal(401, "Invalid API key or JWT")
        _, name, rest = re.fullmatch(r"/collections(/([^/]+))?(.*)", path).groups()
        with self._lock, warnings.catch_warnings(action="ignore"):
            if name is None:
                return self._points.get_collections()
            if rest == "/exists":
                return models.CollectionExistence(exists=name in self.created)
            if (method, rest) == ("PUT", ""):
                return self._create(name, models.CreateCollection.model_validate_json(body))
            if name not in self.created:
                raise Refusal(404, f"Not found: Collection `{name}` doesn't exist!")
            return self._of_collection(method, name, rest, body)

    def _create(self, name, request):
        if name in self.created:
            raise Refusal(409, f"Wrong input: Collection `{name}` already exists!")
        self.created[name], self.indexes[name] = request, {}
        return self._points.create_collection(name, request.vectors, request.sparse_vectors)

    def _of_collection(self, method, name, rest, body):
        points = self._points
        match method, *rest.split("/")[1:]:
            case ("GET",):
                info, asked = points.get_collection(name).model_copy(deep=True), self.created[name]
                info.config.params.shard_number = asked.shard_number or 1
                info.config.params.replication_factor = asked.replication_factor or 1
                info.config.params.sparse_vectors, info.payload_schema = asked.sparse_vectors, self.indexes[name]
                return info
            case ("DELETE",):
                del self.created[name], self.indexes[name]  # its snapshots stay, as on a server
                return points.delete_collection(name)
            case "PUT", "index":
                asked = models.CreateFieldIndex.model_validate_json(body)
                index = models.PayloadIndexInfo(
                    data_type=asked.field_schema.type.value, params=asked.field_schema, points=0
                )
                self.indexes[name][asked.field_name] = index
                return DONE
            case "GET", "snapshots":
                return [models.SnapshotDescription(name=one, size=1) for one in self.snapshots.get(name, ())]
            case "DELETE", "snapshots", snapshot:
                self.snapshots[name].remove(snapshot)
                return True
            case "PUT", "points":
                return points.upsert(name, models.PointsList.model_validate_json(body).points)
            case "POST", "points":
                asked = models.PointRequest.model_validate_json(body)
                return points.retrieve(name, asked.ids, asked.with_payload, asked.with_vector)
            case "POST", "points", "count":
                return points.count(name, models.CountRequest.model_validate_json(body).filter)
            case "POST", "points", "scroll":
                asked = models.ScrollRequest.model_validate_json(body)
                found, following = points.scroll(name, limit=asked.limit, offset=asked.offset, with_payload=False)
                return models.ScrollResult(points=found, next_page_offset=following)
            case "POST", "points", "query", "batch":
                if unindexed := set(re.findall(r'"key":\s*"(\w+)"', body.decode())) - self.indexes[name].keys():
                    raise Refusal(400, f"Bad request: Index required but not found for {unindexed}")
                return points.query_batch_points(name, models.QueryRequestBatch.model_validate_json(body).searches)
        raise Refusal(405, f"{method} {rest} is not served here")


@contextmanager
def running():
    qdrant = Qdrant()

    class Handler(BaseHTTPRequestHandler):
        def respond(self):
            body = self.rfile.read(int(self.headers.get("content-length", 0)))
            try:
                result = qdrant.answer(self.command, urlsplit(self.path).path, body, self.headers.get("api-key"))
                status, answer = 200, {"status": "ok", "result": to_jsonable_python(result)}
            except (Refusal, ValidationError) as error:
                status, said = error.args if isinstance(error, Refusal) else (400, str(error))
                answer = {"status": {"error": said}}
            self.send_response(status)
            self.send_header("content-type", "application/json")
            self.end_headers()
            self.wfile.write(json.dumps({**answer, "time": 0}).encode())

        do_GET = do_PUT = do_POST = do_DELETE = respond

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        qdrant.address = f"127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield qdrant
        finally:
            server.shutdown()
