"""What one request to the viewer may ask for."""

MOST_STEPS = 2000
"""Of an episode. Each request of a live one replays it, and a saved one is sent whole."""
MOST_WAITING = 8
"""Requests for one policy at once."""
EPISODES_PER_PAGE = 100
MOST_FILES = 500
MOST_FOLDERS = 5000
"""Searched under one `--replay`."""
DEEPEST_FOLDER = 3
