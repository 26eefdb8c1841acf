"""The rescue gridworld: find people behind locked doors, and lead them out before the fire reaches them."""
