"""Capture files and pipes to batches of decoded packets."""
