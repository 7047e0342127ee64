"""The HTTP API, as a plain ASGI application. It is where output is released, so it holds the last check."""

from rescind_serving.gateway.app import Gateway
from rescind_serving.gateway.services import Services

__all__ = ["Gateway", "Services"]
