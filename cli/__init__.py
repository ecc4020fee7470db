"""The command line. Each module adds its commands, and imports the engine only when one runs."""
