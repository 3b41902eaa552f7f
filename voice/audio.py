"""Mono audio as float samples, and its conversions."""

import numpy as np
import soxr
from numpy.typing import NDArray

Samples = NDArray[np.float32]

FULL_SCALE = 32768


def from_pcm(pcm: bytes) -> Samples:
    return np.frombuffer(pcm, np.int16).astype(np.float32) / np.float32(FULL_SCALE)


def to_pcm(samples: Samples) -> bytes:
    return np.clip(samples * FULL_SCALE, -FULL_SCALE, FULL_SCALE - 1).astype(np.int16).tobytes()


def resample(samples: Samples, rate: int, to: int) -> Samples:
    converted: Samples = samples if rate == to else soxr.resample(samples, rate, to)
    return converted


def level(samples: Samples) -> float:
    """Root mean square."""
    return float(np.sqrt(samples @ samples / len(samples)))
