"""Keeps glibc from holding on to freed memory."""

import ctypes

_M_ARENA_MAX = -8

_libc = ctypes.CDLL(None)
_trim, _mallopt = getattr(_libc, "malloc_trim", None), getattr(_libc, "mallopt", None)


def trim_heap() -> None:
    """glibc keeps the megabytes that a freeze or a checkpoint used for a moment, until it is asked."""
    if _trim:
        _trim(0)


def share_one_heap() -> None:
    """glibc would give each thread a heap of its own, in which a page's megabyte stays for good."""
    if _mallopt:
        _mallopt(_M_ARENA_MAX, 1)
