"""The "meaning" block: MiniLM sentence vectors on onnxruntime."""

import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from tokenizers import Tokenizer, Truncation
from xxhash import xxh3_64

from producers.cores import cores
from producers.errors import InputError

MODEL = "Xenova/all-MiniLM-L6-v2"
REVISION = "751bff37182d3f1213fa05d7196b954e230abad9"
FILES = ("tokenizer.json", "onnx/model_quantized.onnx")
WIDTH = 384
MAX_TOKENS = 128
_MAX_CHARACTERS = 16 * MAX_TOKENS  # spares the tokenizer what would be cut anyway


class MiniLM:
    def __init__(self, folder: str | None = None) -> None:
        """Loads the model from `folder`, or else from the Hugging Face cache or hub."""
        paths = [Path(folder, name) if folder else _download(name) for name in FILES]
        try:
            vocabulary, weights = (path.read_bytes() for path in paths)
        except OSError as error:
            raise InputError(
                f"{error.filename}: {error.strerror}; the model's folder needs "
                f"{' and '.join(FILES)} of {MODEL}"
            ) from None
        try:
            tokenizer = Tokenizer.from_file(str(paths[0]))
            self._session = onnx_session(weights, threads=1)  # texts run side by side instead
        except Exception:  # neither library has a narrower common type
            raise InputError(
                f"the text model in {paths[0].parent} is damaged; delete it and fetch it again"
            ) from None
        tokenizer.padding = None
        tokenizer.truncation = Truncation(max_length=MAX_TOKENS)
        self._tokenizer = tokenizer.compile()
        self.fingerprint = f"minilm-{MAX_TOKENS}-{xxh3_64(vocabulary + weights).hexdigest()}"

    def embed(self, texts: Sequence[str]) -> NDArray[np.float32]:
        """Unit vectors, texts x WIDTH.

        Each text runs alone. An 8-bit model scales its activations by the largest in the batch,
        so a batch would make a vector depend on its neighbours, and it is no faster on a CPU.
        """
        cut = [text[:_MAX_CHARACTERS] for text in texts]
        tokens = [tuple(encoding.ids) for encoding in self._tokenizer.encode_batch(cut)]
        distinct = list(dict.fromkeys(tokens))
        with ThreadPoolExecutor(cores()) as pool:
            sums = dict(zip(distinct, pool.map(self._sum, distinct), strict=True))
        vectors = np.array([sums[ids] for ids in tokens], np.float32).reshape(-1, WIDTH)
        vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
        return vectors

    def _sum(self, tokens: tuple[int, ...]) -> NDArray[np.float32]:
        ids = np.array([tokens], np.int64)
        inputs = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": 0 * ids}
        total: NDArray[np.float32] = self._session.run(None, inputs)[0][0].sum(axis=0)
        return total


def onnx_session(weights: bytes | str, threads: int) -> Any:
    # Unless this is set before its import, onnxruntime keeps a device id and reports to its maker.
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    return onnxruntime.InferenceSession(weights, options, providers=["CPUExecutionProvider"])


def _download(name: str) -> Path:
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    # Asked for a cached file, `hf_hub_download` would still contact the hub.
    if isinstance(cached := try_to_load_from_cache(MODEL, name, revision=REVISION), str):
        return Path(cached)
    try:
        return Path(hf_hub_download(MODEL, name, revision=REVISION))
    except Exception as error:  # the hub's own errors, its HTTP client's and the disk's
        raise InputError(
            f"cannot download the text model {MODEL} ({type(error).__name__}); check the network, "
            "pass --model FOLDER with a copy of it, or pass --text words to go without"
        ) from None
