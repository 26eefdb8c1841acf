"""The report of `pyre-rl compare`: several policies on the same episodes."""
