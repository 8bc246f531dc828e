"""Incidents as SIEMs read them, and their delivery."""
