"""Functions that several test files share."""

import csv
import http.server
import subprocess
import sys
import threading
from contextlib import contextmanager
from pathlib import Path

from maryada.corpus.readers import sample


def get_sample_rows(language="hindi"):
    return [[row.text, row.label] for row in sample(language).train]


def write_csv(path, rows, header=("text", "label"), encoding="utf-8", **dialect):
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w", newline="", encoding=encoding) as file:
        csv.writer(file, **{"lineterminator": "\n", **dialect}).writerows([header, *rows] if header else rows)
    return path


def read_csv(path):
    with Path(path).open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def run_python(*arguments, status=0, **options):
    """Run Python in a new process."""
    process = subprocess.run(
        [sys.executable, *map(str, arguments)], capture_output=True, text=True, timeout=240, **options
    )
    assert process.returncode == status, process.stderr
    return process


def read_result_bytes(run):
    """The bytes of a run's weights, predictions and scores."""
    paths = [*run.model.rglob("*.safetensors"), *run.path.glob("*predictions.csv"), run.path / "metrics.json"]
    return {str(path.relative_to(run.path)): path.read_bytes() for path in paths}


@contextmanager
def serve_http(respond):
    """A loopback server. `respond(path)` gives (status, headers, body)."""

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            status, headers, body = respond(self.path)
            self.send_response(status)
            for name, value in {"Content-Length": len(body), **headers}.items():
                self.send_header(name, str(value))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *arguments):
            pass

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()
