"""Sampling tokens from a language model, with transformers or vLLM."""
