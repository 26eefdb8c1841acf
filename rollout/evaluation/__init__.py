"""Measuring a policy on held-out episodes."""
