"""The parts of unlearning layers that need torch."""
