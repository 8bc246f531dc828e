"""Findings grouped into incidents, and the formats in which they are shown."""
