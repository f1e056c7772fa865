"""Importing this keeps one closed TLS connection from breaking the others. Every Dask process of a run does.

With recent OpenSSL, CPython leaves a broken pipe in the thread's error queue, and the next read on any socket
then fails with it (https://github.com/python/cpython/issues/148594). Dask has all its sockets in one thread.
"""

import ssl
from collections.abc import Callable
from contextlib import suppress
from functools import wraps
from typing import Any


def _clearing(method: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(method)
    def call(*arguments: Any, **options: Any) -> Any:
        try:
            return method(*arguments, **options)
        except (ConnectionError, TimeoutError):
            with suppress(ssl.SSLError):  # Python reaches ERR_clear_error only through a call that fails
                ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).set_ciphers("no such cipher")
            raise

    return call


for _name in ("read", "send", "do_handshake"):
    setattr(ssl.SSLSocket, _name, _clearing(getattr(ssl.SSLSocket, _name)))
