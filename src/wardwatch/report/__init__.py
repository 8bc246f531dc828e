"""Templates, charts and styles, shared by the console and by the report of one scan."""
