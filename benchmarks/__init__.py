"""`python -m benchmarks NAME [--json] [--check]`."""
