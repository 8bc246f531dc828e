"""The sensor that runs for good."""
