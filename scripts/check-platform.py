"""Exits with a reason if the pinned packages have no build for this Python or this machine. Any Python 3 can run it."""

import platform
import sys


def complaint(python, system, machine, release):
    """`release` is that of macOS, or on Linux of glibc."""
    version = tuple(int(part) for part in release.split(".")[:2] if part.isdigit())
    if not (3, 11) <= python <= (3, 14):
        return "pyre-rl needs Python 3.11 to 3.14, not {}.{}: set PYTHON to one.".format(*python)
    if system == "Darwin":
        if machine != "arm64":
            return "pyre-rl needs Apple silicon and a Python built for it: torch and Numba have no Intel Mac builds."
        return "pyre-rl needs macOS 14 or later, as torch does." if version < (14,) else None
    if system != "Linux":
        return "The scripts are for Linux and macOS. On Windows, use WSL, or see 'Platforms' in README.md."
    if machine not in ("x86_64", "aarch64"):
        return "pyre-rl needs an x86_64 or aarch64 processor, not " + machine + "."
    return "pyre-rl needs glibc 2.28 or later, as torch does." if version < (2, 28) else None


if __name__ == "__main__":
    release = platform.mac_ver()[0] or platform.libc_ver()[1]
    reason = complaint(sys.version_info[:2], platform.system(), platform.machine(), release)
    if reason:
        print(reason, file=sys.stderr)
        sys.exit(2)
