"""What every run has, whichever algorithm learns: its folder, checkpoints, logs, guards and uploads."""
