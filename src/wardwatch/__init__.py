"""A passive intrusion detector for medical-device networks."""
