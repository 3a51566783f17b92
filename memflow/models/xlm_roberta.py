"""Running an XLM-RoBERTa encoder from its published safetensors file, with numpy.

Nine tenths of such a model is its vocabulary, which stays on disk: a text reads only its own tokens' rows.
"""

from __future__ import annotations

import json
import threading
import weakref
from pathlib import Path

import numpy as np
from sentencepiece import SentencePieceProcessor

from memflow.records.query import Matrix

_VOCABULARY = "embeddings.word_embeddings.weight"
_START, _END, _UNKNOWN = 0, 2, 3  # XLM-RoBERTa's ids; any other is its piece's number plus one


class Encoder:
    def __init__(self, weights: Path, tokenizer: Path, most_tokens: int) -> None:
        # The same pieces as tokenizer.json, which the tokenizers library would hold in 300 MB.
        self._pieces = SentencePieceProcessor(model_proto=tokenizer.read_bytes())
        self._most_tokens = most_tokens
        self._config = json.loads(weights.with_name("config.json").read_bytes())
        self._file, self._seeking = weights.open("rb", buffering=0), threading.Lock()
        weakref.finalize(self, self._file.close)
        header_bytes = int.from_bytes(self._file.read(8), "little")
        tensors = json.loads(self._file.read(min(header_bytes, 1 << 20)))
        tensors.pop("__metadata__", None)
        kinds = {self._config["model_type"], *(tensor["dtype"] for tensor in tensors.values())}
        spans = {name: tensor["data_offsets"] for name, tensor in tensors.items()}
        self._data = 8 + header_bytes
        is_whole = self._data + max(stop for _, stop in spans.values()) == weights.stat().st_size
        if kinds != {"xlm-roberta", "BF16"} or not is_whole:
            raise ValueError("not a whole XLM-RoBERTa model in bfloat16")
        self._vocabulary = spans.pop(_VOCABULARY)[0]
        self._weights = {
            name: self._read(start, stop - start).reshape(tensors[name]["shape"])
            for name, (start, stop) in spans.items()
        }

    def _read(self, start: int, size: int) -> Matrix:
        """A bfloat16 is the upper half of a float32."""
        with self._seeking:
            self._file.seek(self._data + start)
            halves = np.frombuffer(self._file.read(size), "<u2")
        floats: Matrix = (halves.astype("<u4") << 16).view("<f4")
        return floats

    def __call__(self, text: str) -> Matrix:
        """A vector for each token."""
        pieces = self._pieces.encode(text)[: self._most_tokens - 2]
        ids = [_START, *(piece + 1 if piece else _UNKNOWN for piece in pieces), _END]
        row, first = 2 * self._config["hidden_size"], self._config["pad_token_id"] + 1
        states = np.stack([self._read(self._vocabulary + id * row, row) for id in ids])
        states += self._weights["embeddings.position_embeddings.weight"][first : first + len(ids)]
        states = self._norm(
            "embeddings", states + self._weights["embeddings.token_type_embeddings.weight"][0]
        )
        for number in range(self._config["num_hidden_layers"]):
            layer = f"encoder.layer.{number}"
            attended = self._attend(f"{layer}.attention.self", states)
            states = self._add(f"{layer}.attention.output", attended, states)
            states = self._add(
                f"{layer}.output", _gelu(self._dense(f"{layer}.intermediate.dense", states)), states
            )
        return states

    def _attend(self, name: str, states: Matrix) -> Matrix:
        shape = len(states), self._config["num_attention_heads"], -1
        query, key, value = (
            self._dense(f"{name}.{part}", states).reshape(shape).swapaxes(0, 1)
            for part in ("query", "key", "value")
        )
        scores = query @ key.swapaxes(1, 2) * query.shape[2] ** -0.5
        shares = np.exp(scores - scores.max(axis=2, keepdims=True))
        attended: Matrix = shares @ value / shares.sum(axis=2, keepdims=True)
        return attended.swapaxes(0, 1).reshape(states.shape)

    def _dense(self, name: str, states: Matrix) -> Matrix:
        product: Matrix = (self._weights[f"{name}.weight"] @ states.T).T
        return product + self._weights[f"{name}.bias"]

    def _add(self, name: str, update: Matrix, states: Matrix) -> Matrix:
        return self._norm(name, self._dense(f"{name}.dense", update) + states)

    def _norm(self, name: str, states: Matrix) -> Matrix:
        centred = states - states.mean(axis=1, keepdims=True)
        variance = (centred * centred).mean(axis=1, keepdims=True) + self._config["layer_norm_eps"]
        scaled: Matrix = centred / np.sqrt(variance) * self._weights[f"{name}.LayerNorm.weight"]
        return scaled + self._weights[f"{name}.LayerNorm.bias"]


def _gelu(x: Matrix) -> Matrix:
    """The usual approximation, since numpy has no erf."""
    gated: Matrix = 0.5 * x * (1 + np.tanh(x * (0.7978846 + 0.0356774 * x * x)))
    return gated
