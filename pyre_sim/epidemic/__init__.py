"""An epidemic in a line of districts. docs/worlds/epidemic.md states the rules."""
