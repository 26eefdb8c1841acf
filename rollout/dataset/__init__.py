"""Offline datasets of rollouts, as sharded Parquet."""
