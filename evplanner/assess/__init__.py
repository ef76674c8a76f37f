"""Engineering checks that turn simulated load into a verdict."""
