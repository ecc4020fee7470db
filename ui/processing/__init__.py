"""The Processing provider and its algorithms. Each imports the engine only when it runs."""
