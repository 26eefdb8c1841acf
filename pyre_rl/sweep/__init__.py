"""`pyre-rl sweep`: settings by seeds, as ordinary runs in one folder, and a report on them."""
