"""Packets to two-way flows, and to the messages inside them."""
