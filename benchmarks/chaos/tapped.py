"""Serve builders for the chaos run: the product's own, with a tap that notes each release as the gateway makes it."""

import os
import re
import time

from ray import serve

from rescind.applications import GATEWAY, EngineArguments, GatewayArguments
from rescind.fence import View
from rescind_serving import deployments
from rescind_serving.deployments import worker

SECRET = re.compile(rb"secret\d+x")

__all__ = ["engine", "gateway", "worker"]


def gateway(args):
    arguments = GatewayArguments.model_validate(args)
    return deployments.deployment(serve.ingress()(TappedGateway), GATEWAY, arguments).bind(arguments)


def engine(args):
    arguments = EngineArguments.model_validate(args)
    return deployments.deployment(Engine, deployments.ENGINE, arguments, arguments.gpus).bind(arguments)


def _break_the_fence_if_asked():
    if os.environ.get("CHAOS_NO_FENCE"):
        View.blocking = lambda *_: None


class Engine(deployments.EngineReplica):
    async def __init__(self, arguments):
        _break_the_fence_if_asked()
        await super().__init__(arguments)


class TappedGateway(deployments.GatewayReplica):
    async def application(self):
        _break_the_fence_if_asked()
        app = await super().application()
        holder = app.services.fence.holder.id
        log = os.open(os.path.join(os.environ["CHAOS_TAP"], holder), os.O_WRONLY | os.O_CREAT | os.O_APPEND)

        async def tapped(scope, receive, send):
            secrets = set()  # once a response has shown a document, all the rest of it depends on that document

            async def noting(message):
                body = message.get("body", b"")
                secrets.update(SECRET.findall(body))
                if secrets and body and not body.startswith(b'data: {"error"'):
                    os.write(log, b"%f %b\n" % (time.time(), b" ".join(secrets)))
                await send(message)

            await app(scope, receive, noting)

        return tapped
