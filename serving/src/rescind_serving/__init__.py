"""The gateway, the worker and the engines, on Ray Serve."""
