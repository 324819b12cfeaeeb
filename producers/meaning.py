"""Meaning features: MiniLM sentence vectors on onnxruntime."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import onnxruntime
from huggingface_hub import hf_hub_download
from numpy.typing import NDArray
from tokenizers import Padding, Tokenizer, Truncation

MODEL = "Xenova/all-MiniLM-L6-v2"
WIDTH = 384
MAX_TOKENS = 128
BATCH = 32


class MiniLM:
    def __init__(self) -> None:
        tokenizer = Tokenizer.from_file(hf_hub_download(MODEL, "tokenizer.json"))
        tokenizer.padding = Padding()
        tokenizer.truncation = Truncation(max_length=MAX_TOKENS)
        self._tokenizer = tokenizer.compile()
        weights = Path(hf_hub_download(MODEL, "onnx/model_quantized.onnx"))
        self._session = onnxruntime.InferenceSession(weights)

    def embed(self, texts: Sequence[str]) -> NDArray[np.float32]:
        """Unit vectors, texts x WIDTH."""
        vectors = np.empty((len(texts), WIDTH), np.float32)
        by_length = np.argsort([len(text) for text in texts], kind="stable")
        for start in range(0, len(texts), BATCH):
            rows = by_length[start : start + BATCH]
            encodings = self._tokenizer.encode_batch([texts[row] for row in rows])
            ids = np.array([encoding.ids for encoding in encodings], np.int64)
            mask = np.array([encoding.attention_mask for encoding in encodings], np.int64)
            inputs = {"input_ids": ids, "attention_mask": mask, "token_type_ids": 0 * ids}
            vectors[rows] = np.einsum("btd,bt->bd", self._session.run(None, inputs)[0], mask)
        vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
        return vectors
