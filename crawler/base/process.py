"""What a long-running process needs from the system: a clock, descriptors, disk, signals and systemd."""

import contextlib
import ctypes
import gc
import os
import resource
import shutil
import signal
import socket
import sys
import time
from collections.abc import Callable
from pathlib import Path

import trio

from crawler.base.errors import UserError
from crawler.base.logs import log
from crawler.base.text import human_bytes

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3
_CLOCK = getattr(time, "CLOCK_BOOTTIME", time.CLOCK_MONOTONIC)
_EPOCH = time.time() - time.clock_gettime(_CLOCK)


def clock() -> float:
    """Seconds since the epoch, by a clock that never steps and that runs on while the machine is suspended."""
    return _EPOCH + time.clock_gettime(_CLOCK)


def prepare() -> int:
    """Tune a process that has finished importing. Returns how many descriptors it may open."""
    sys.setswitchinterval(0.001)  # a call passes through several threads, and each must wait its turn
    gc.freeze()
    gc.enable()
    gc.set_threshold(50_000, 20, 100)  # the hot paths make no cycles
    if mallopt := getattr(ctypes.CDLL(None), "mallopt", None):
        # glibc would hand each page's tree back to the kernel and fault it in again, at a tenth of the CPU.
        mallopt(_M_TRIM_THRESHOLD, 32 << 20)
        mallopt(_M_MMAP_THRESHOLD, 8 << 20)
    hard = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    limit = 65536 if hard == resource.RLIM_INFINITY else min(hard, 65536)
    resource.setrlimit(resource.RLIMIT_NOFILE, (limit, hard))
    return limit


def low_disk(folder: Path, min_free: int) -> str:
    """What to tell the operator if the disk is nearly full, or else ""."""
    usage = shutil.disk_usage(folder)
    if usage.free >= min(min_free, usage.total // 20):
        return ""
    return f"the disk is nearly full: {human_bytes(usage.free)} left at {folder}"


def notify(message: str) -> None:
    """Tell systemd, if it is listening."""
    if path := os.environ.get("NOTIFY_SOCKET"):
        with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as out, contextlib.suppress(OSError):
            out.sendto(message.encode(), "\0" + path[1:] if path[0] == "@" else path)


async def until_stopped(reload: Callable[[], None] | None) -> None:
    """Say that we are ready, keep the watchdog fed, and return on SIGTERM or SIGINT."""
    with trio.open_signal_receiver(signal.SIGTERM, signal.SIGINT, signal.SIGHUP) as signals:
        notify("READY=1")
        while True:
            notify("WATCHDOG=1")
            with trio.move_on_after(5):
                if await anext(signals) != signal.SIGHUP or reload is None:
                    break
                try:
                    reload()
                    log("reloaded")
                except UserError as error:
                    log("reload_refused", error=str(error))
        notify("STOPPING=1")
    for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        signal.signal(number, signal.SIG_IGN)
