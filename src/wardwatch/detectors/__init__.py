"""One detector a file: activity and messages to findings."""
