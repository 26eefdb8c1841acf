"""Imitation of a dataset (SFT) by a language model."""
