"""Flood response. docs/worlds/flood.md states the rules."""
