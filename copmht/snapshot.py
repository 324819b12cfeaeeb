"""A tracker's whole state as MessagePack. Loading it runs no code."""

import io
from typing import Any, TypeVar

import numpy as np
from msgspec import MsgspecError, msgpack
from scipy.sparse import csr_array

from copmht.engine.matrices import Blocks
from copmht.engine.sparse import Sparse

T = TypeVar("T")
_ARRAY, _SPARSE = 1, 2


class SnapshotError(ValueError):
    """A snapshot is damaged, or does not fit the settings."""


def dump(state: object) -> bytes:
    return msgpack.encode(state, enc_hook=_pack)


def load(data: bytes, kind: type[T]) -> T:
    try:
        return msgpack.decode(data, type=kind, ext_hook=_unpack, dec_hook=_retype)
    except (MsgspecError, ValueError, EOFError) as error:
        raise SnapshotError(f"the snapshot is damaged: {error}") from error


def _pack(value: Any) -> msgpack.Ext:
    if isinstance(value, Sparse):
        return msgpack.Ext(_SPARSE, dump([*value.csr, value.shape]))
    buffer = io.BytesIO()
    np.save(buffer, value, allow_pickle=False)
    return msgpack.Ext(_ARRAY, buffer.getbuffer())


def _unpack(code: int, data: memoryview) -> Any:
    if code == _SPARSE:
        *arrays, shape = msgpack.decode(data, ext_hook=_unpack)
        return Sparse.of(csr_array(tuple(arrays), shape=tuple(shape)))
    return np.load(io.BytesIO(data), allow_pickle=False)


def _retype(kind: type, value: Any) -> Any:
    return Blocks(value) if kind is Blocks else value
