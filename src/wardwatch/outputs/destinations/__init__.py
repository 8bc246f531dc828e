"""One kind of receiver a file."""
