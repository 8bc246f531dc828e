"""Features from the earlier rows of the same conversation and the same device."""
