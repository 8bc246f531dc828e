"""The default detector: supervised and normal-only trees in a cascade, under a false-alarm budget."""
