"""Feature selection by Harris hawks optimisation."""
