"""Embedding on this machine, with a sentence model in ONNX or an XLM-RoBERTa in safetensors."""

from __future__ import annotations

from collections.abc import Callable, Sequence

import numpy as np
import onnxruntime
from tokenizers import Tokenizer

from memflow.models.base import Embedder, normalised
from memflow.models.download import SAFETENSORS, ModelFiles
from memflow.models.failures import Outage
from memflow.records.query import Matrix

_TOKENS = 256
_POOLED_TOKEN = {"cls": 0, "last": -1}


class LocalEmbedder(Embedder):
    # One text a call: nothing is spent on padding, a quantised model's output does not depend on
    # the text's neighbours, and a recall never waits behind a long batch.
    batch_size = 1

    def __init__(self, name: str, files: ModelFiles, pooling: str) -> None:
        self._pooling = pooling
        try:
            self._run = _encoder(files)
        except Exception as error:  # the libraries raise plain Exception subclasses
            fix = f"Delete {files.weights.parent} to download it again, or set another embedding_model."
            raise Outage(f"Cannot load the embedding model {name} ({type(error).__name__}). {fix}") from error

    def _encode(self, texts: Sequence[str], timeout: float | None) -> Matrix:
        return normalised(np.stack([self._pooled(text) for text in texts]))

    def _pooled(self, text: str) -> Matrix:
        output = self._run(text)
        if output.ndim == 2:  # else the model has pooled its tokens itself
            output = output.mean(axis=0) if self._pooling == "mean" else output[_POOLED_TOKEN[self._pooling]]
        return output


def _encoder(files: ModelFiles) -> Callable[[str], Matrix]:
    if files.weights.name == SAFETENSORS:
        from memflow.models.xlm_roberta import Encoder

        return Encoder(files.weights, files.tokenizer, _TOKENS)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1  # the other cores are the agent's
    options.enable_cpu_mem_arena = False  # it would keep what the longest text needed
    options.log_severity_level = 4
    session = onnxruntime.InferenceSession(str(files.weights), options, ["CPUExecutionProvider"])
    tokenizer = Tokenizer.from_file(str(files.tokenizer))
    tokenizer.no_padding()
    tokenizer.enable_truncation(_TOKENS)
    inputs = [spec.name for spec in session.get_inputs()]

    def encode(text: str) -> Matrix:
        ids = np.array([tokenizer.encode(text).ids], dtype=np.int64)
        given = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        given["position_ids"] = np.arange(ids.shape[1], dtype=np.int64)[None]
        output: Matrix = session.run(None, {name: given[name] for name in inputs})[0][0]
        return output

    return encode
