"""One recipe for each paper, composed from `wardwatch.learning`."""
