"""Checks on what goes into an engine and what comes out. They lower a risk, and promise nothing as the fence does."""
