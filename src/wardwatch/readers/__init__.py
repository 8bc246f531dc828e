"""Tables, as people really save them, to frames."""
