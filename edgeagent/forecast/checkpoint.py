"""A station's memory as bytes: MessagePack behind a checksum, and never pickle.

The checksum also covers the settings that the learners depend on. It leaves out the threshold and the index:
only the risks depend on those, and they store their own limits.
"""

import zlib
from functools import cache
from typing import Any

import msgspec
import numpy as np

from edgeagent.forecast.memory import Memory
from edgeagent.forecast.serving import factory
from edgeagent.forecast.settings import Settings
from edgeagent.models.gram import Gram

MODEL_VERSION = 8
"""Raise it with any change to features, learners or `Memory`. Stations then rebuild from their history."""

_DTYPES = {"<f2", "<f4", "<f8", "<i8", "|b1"}


def dump(memory: Memory, settings: Settings) -> bytes:
    """Encode a memory."""
    body = msgspec.msgpack.encode(memory, enc_hook=_encode)
    return _seal(body, settings) + body


def load(checkpoint: bytes, settings: Settings) -> Memory | None:
    """Decode a memory. None where it is damaged, or was learned by other models or under other settings."""
    body = memoryview(checkpoint)[4:]
    if checkpoint[:4] != _seal(body, settings):
        return None
    try:
        return msgspec.msgpack.decode(body, type=Memory, dec_hook=_decode)
    except msgspec.MsgspecError:
        return None


@cache
def _factory_checksum() -> int:
    return zlib.crc32(factory.PATH.read_bytes())


def _seal(body: bytes | memoryview, settings: Settings) -> bytes:
    corrections = settings.epa_correction, settings.reference, settings.scale, settings.offset
    maker = msgspec.json.encode([MODEL_VERSION, _factory_checksum(), settings.model, *corrections])
    return zlib.crc32(body, zlib.crc32(maker)).to_bytes(4)


def _encode(value: Any) -> Any:
    if isinstance(value, Gram):
        return value.gram, value.cross
    return value.dtype.str, value.shape, value.tobytes()


def _decode(kind: type, value: Any) -> Any:
    if kind is Gram:
        sums = Gram(0, 0)
        sums.gram, sums.cross = (_decode(np.ndarray, part) for part in value)
        return sums
    dtype, shape, data = value
    if dtype not in _DTYPES:
        raise ValueError(f"unexpected array type {dtype!r}")
    return np.frombuffer(data, dtype).reshape(shape).copy()
