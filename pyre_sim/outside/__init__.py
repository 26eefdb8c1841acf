"""Text environments that were written for other tools, behind the world interface."""
