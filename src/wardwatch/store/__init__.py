"""What a site keeps, and its migrations."""
