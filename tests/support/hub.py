"""A model hub on loopback, and a tiny model with random weights in the multilingual one's format."""

import hashlib
import io
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
from sentencepiece import SentencePieceTrainer

WIDTH = 16


def tiny_model(sentences):
    """Its files, by name."""
    pieces = io.BytesIO()
    SentencePieceTrainer.train(
        sentence_iterator=iter(sentences), model_writer=pieces, model_type="char", minloglevel=2
    )
    tables = {"word": 256, "position": 258, "token_type": 2}
    shapes = {f"embeddings.{name}_embeddings.weight": [rows, WIDTH] for name, rows in tables.items()}
    layer = "encoder.layer.0"
    for name in ("embeddings", f"{layer}.attention.output", f"{layer}.output"):
        shapes |= {f"{name}.LayerNorm.weight": [WIDTH], f"{name}.LayerNorm.bias": [WIDTH]}
    attention = ("self.query", "self.key", "self.value", "output.dense")
    for name in (*(f"attention.{part}" for part in attention), "intermediate.dense", "output.dense"):
        shapes |= {f"{layer}.{name}.weight": [WIDTH, WIDTH], f"{layer}.{name}.bias": [WIDTH]}
    header, data, random = {}, b"", np.random.default_rng(0)
    for name, shape in shapes.items():
        start = len(data)
        data += (random.standard_normal(shape, "float32").view("<u4") >> 16).astype("<u2").tobytes()
        header[name] = {"dtype": "BF16", "shape": shape, "data_offsets": [start, len(data)]}
    head = json.dumps(header).encode()
    config = {"model_type": "xlm-roberta", "hidden_size": WIDTH, "pad_token_id": 1, "layer_norm_eps": 1e-12}
    return {
        "model.safetensors": len(head).to_bytes(8, "little") + head + data,
        "sentencepiece.bpe.model": pieces.getvalue(),
        "config.json": json.dumps(config | {"num_hidden_layers": 1, "num_attention_heads": 2}).encode(),
        "1_Pooling/config.json": json.dumps({"pooling_mode_cls_token": True}).encode(),
    }


class Hub(ThreadingHTTPServer):
    """Serves `files` as any repository's, or refuses everything with `status`."""

    def __init__(self, files):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.files, self.status, self.asked = files, None, []
        self.url = f"http://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def close(self):
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_HEAD(self):
        _, is_file, name = self.path.partition("/resolve/")
        if is_file:
            self.server.asked.append(self.path)
        body = self.server.files.get(name.partition("/")[2])
        self.send_response(self.server.status or (200 if body else 404))
        self.send_header("X-Repo-Commit", "a" * 40)
        if not body and not self.server.status:
            self.send_header("X-Error-Code", "EntryNotFound")
        body = b"" if self.server.status else body or b""
        self.send_header("ETag", f'"{hashlib.sha256(body).hexdigest()}"')
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        return body

    def do_GET(self):
        self.wfile.write(self.do_HEAD())

    def log_message(self, *_):
        pass
