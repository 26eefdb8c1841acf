"""The OpenEnv server. Most of its modules need the `serve` extra, so this one imports none of them."""
