"""PPO on a world's numeric encodings, by sb3-contrib's `MaskablePPO`."""
