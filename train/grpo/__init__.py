"""GRPO on a language model."""
