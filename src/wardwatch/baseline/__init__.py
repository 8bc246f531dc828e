"""What is usual for each device, and how surprising an hour of its traffic is."""
