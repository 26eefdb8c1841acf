"""A run's config: its keys, its file, and what it resolves to."""
