"""Worlds behind other interfaces: Gymnasium's, and a server's."""
