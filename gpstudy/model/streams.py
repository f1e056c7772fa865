"""Random streams keyed by values, never by a position in a list, a block or a worker."""

import hashlib

import numpy as np


def stream(seed: int, name: str, *values: float) -> np.random.Generator:
    key = hashlib.sha256(repr((name, *map(float, values))).encode()).digest()
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=np.frombuffer(key, "<u4").tolist()))
