"""Worlds that are Pyre with another hazard. Each is one file."""
