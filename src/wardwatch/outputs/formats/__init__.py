"""One format a file: a record to one line of text."""
