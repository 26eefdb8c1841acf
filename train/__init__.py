"""Learning: GRPO, the curriculum and run folders."""
