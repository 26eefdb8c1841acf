"""`scripts/check-gpu`: a rehearsal of a long job, in a few minutes and with no network."""
