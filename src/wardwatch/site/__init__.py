"""A site: one network's settings, store, baseline and model, and the verdicts of its engineers."""
