"""What can be known of a run before any weights load."""
