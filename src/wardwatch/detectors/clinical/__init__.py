"""Detectors of tampering in transit, and of the abuse of clinical services."""
