"""The user's file in `own/`, by path and as objects."""

import runpy
from pathlib import Path

FILE = Path(__file__).with_name("own") / "ladder.py"
_names = runpy.run_path(str(FILE))
Ladder, letters, only_moves, smoke = (_names[name] for name in ("Ladder", "letters", "only_moves", "smoke"))

TALKER = Path(__file__).with_name("release") / "data" / "model"
"""A tiny model whose free answers are often readable in Pyre."""
