"""One parser a file, free of I/O: bytes to messages. Patient data and credentials stop here."""
