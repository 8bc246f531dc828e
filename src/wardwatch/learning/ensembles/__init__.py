"""ME-IDS, and reconstructions of the three ensembles that its paper names as baselines."""
