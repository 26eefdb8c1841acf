"""A forest fire, fought with water and firebreaks. docs/worlds/wildfire.md states the rules."""
