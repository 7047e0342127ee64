"""The least that any operator does: watch, and patch each new object's status. `python bare.py NAMESPACE`."""

import asyncio
import sys

from kubernetes.aio import client, config, watch

BLOCKED = {"type": "Blocked", "status": "True", "reason": "Bare"}


async def main(namespace):
    settings = client.Configuration()
    settings.client_session_kwargs = {"trust_env": False}
    await config.load_kube_config(client_configuration=settings)
    objects, where = (
        client.CustomObjectsApi(client.ApiClient(settings)),
        ("rescind.dev", "v1alpha1", namespace, "revocations"),
    )
    patch = {"body": {"status": {"conditions": [BLOCKED]}}, "_content_type": "application/merge-patch+json"}
    async with asyncio.TaskGroup() as patches:
        while True:
            async for event in watch.Watch().stream(objects.list_namespaced_custom_object, *where):
                if not event["object"]["status"].get("conditions"):
                    name = event["object"]["metadata"]["name"]
                    patches.create_task(objects.patch_namespaced_custom_object_status(*where, name, **patch))


if __name__ == "__main__":
    asyncio.run(main(sys.argv[1]))
