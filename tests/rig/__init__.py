"""What tests and benchmarks both stand on: real servers, public data, and a scripted engine."""
