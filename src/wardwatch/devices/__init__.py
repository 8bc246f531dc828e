"""Which devices there are, and what is known about each."""
