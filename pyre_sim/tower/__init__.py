"""Floors of Pyre's buildings, one above another."""
