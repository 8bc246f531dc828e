"""Simulated ward traffic and attacks. It is written to files, and never sent."""
