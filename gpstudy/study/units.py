"""Bytes and seconds, as messages give them."""

from datetime import timedelta
from math import ceil


def size(count: float) -> str:
    for unit, scale in (("TB", 1e12), ("GB", 1e9)):
        if count >= scale:
            return f"{count / scale:,.1f} {unit}"
    return f"{count / 1e6:.1f} MB"


def clock(seconds: float) -> str:
    return str(timedelta(seconds=ceil(seconds)))
