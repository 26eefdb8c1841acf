"""Other places for an episode's first fires, for an adversary to choose among."""
