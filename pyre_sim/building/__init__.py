"""What the worlds that are made of Pyre's parts have in common."""
