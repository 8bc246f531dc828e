"""What the console and the HTML report both show."""
