"""Policies: scripts, language models, endpoints and small networks."""
