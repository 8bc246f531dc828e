"""Other sensors' logs, as traffic."""
