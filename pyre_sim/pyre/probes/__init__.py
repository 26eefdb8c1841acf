"""Alterations of the burning building that tell reasoning from phrase matching."""
