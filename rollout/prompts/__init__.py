"""Prompts: their settings, their text and their tokens."""
