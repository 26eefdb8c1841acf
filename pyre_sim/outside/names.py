"""The world names that point outside: `gym:ID`, `gem:ID` and `openenv:URL`."""

import re
from urllib.parse import urlsplit

from pyre_sim.errors import UsageError

SCHEMES = ("gym", "gem", "openenv")
AUTHORIZATION_VARIABLE = "PYRE_OPENENV_AUTHORIZATION"


def is_outside(name: str) -> bool:
    scheme, colon, _ = name.partition(":")
    return bool(colon) and scheme.strip().lower() in SCHEMES


def split_name(name: str) -> tuple[str, str]:
    """The scheme in lower case, and what follows it as it was written."""
    scheme, _, target = name.partition(":")
    scheme, target = scheme.strip().lower(), target.strip()
    if not target:
        raise UsageError(f"the world '{scheme}:' needs {'a URL' if scheme == 'openenv' else 'an id'} after the colon")
    return scheme, _checked_url(target) if scheme == "openenv" else target


def _checked_url(url: str) -> str:
    """A world's name goes into configs, cards and logs, so it may hold no secret. Nor may these messages."""
    url = url if "://" in url else f"http://{url}"
    try:
        parts = urlsplit(url)
        valid = parts.scheme in ("http", "https", "ws", "wss") and parts.hostname and parts.port != 0
    except ValueError:
        valid = False
    if "@" in url or "?" in url or "#" in url:
        raise UsageError(
            "an OpenEnv URL is stored with the results, so it may hold no password or query: "
            f"put the Authorization header's value in the variable {AUTHORIZATION_VARIABLE}"
        )
    if not valid:
        raise UsageError("openenv: must be followed by a server's URL, as in openenv:http://localhost:8000")
    return url.rstrip("/")


def same_environment(one: str, other: str) -> bool:
    """Of names spelt one way. A server's address says nothing of what it serves, so any two may be the same."""
    return one == other or (one.startswith("openenv:") and other.startswith("openenv:"))


def as_file_name(name: str) -> str:
    """A world's name, fit to be part of a folder's."""
    if not is_outside(name):
        return name
    return re.sub(r"[^a-z0-9]+", "-", re.sub(r"\w+://", "", name.lower())).strip("-")[:80]
