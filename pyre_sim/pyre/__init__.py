"""The burning building. docs/worlds/pyre.md states the rules."""
