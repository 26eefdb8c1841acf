"""The burning building. docs/world.md states the rules."""
