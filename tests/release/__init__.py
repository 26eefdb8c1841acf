"""What release 0.1.0 wrote, and the commands that wrote it. See README.md."""
