"""What the chart tells the operator, in one ConfigMap."""

import os
from dataclasses import dataclass
from typing import Any

import yaml

from rescind.errors import Unavailable
from rescind.values import Value
from rescind_operator.cluster.api import CONFIG_MAP, Kubernetes

NAME = "rescind"
"""Of the ConfigMap and the RayService. One installation serves one namespace."""
KEY = "installation.yaml"
LABELS = {"app.kubernetes.io/name": NAME, "app.kubernetes.io/managed-by": "rescind-operator"}


class SecretKey(Value):
    name: str
    key: str
    create: bool = False
    """Whether the operator makes the Secret if it is missing."""


class Installation(Value):
    master_key: SecretKey
    admin_key: SecretKey
    environment: dict[str, SecretKey]
    """Variables that the operator cannot be started with, since it may have to make their Secrets first."""
    gateways: int
    ray_service: dict[str, Any]
    """The RayService's spec, without its applications."""


@dataclass(frozen=True)
class Release:
    installation: Installation
    uid: str
    """The ConfigMap's. It owns the RayService, which thus goes with `helm uninstall`."""
    is_ours: bool
    """False in the operator that an upgrade is about to replace."""


async def read(kubernetes: Kubernetes) -> Release:
    found = await kubernetes.get(CONFIG_MAP, NAME)
    if found is None:
        raise Unavailable(f'There is no ConfigMap "{NAME}" in namespace {kubernetes.namespace}. Install the chart.')
    is_ours = found["data"]["checksum"] == os.environ.get("RESCIND_CHECKSUM")
    installation = Installation.model_validate(yaml.load(found["data"][KEY], yaml.CSafeLoader))
    return Release(installation, found["metadata"]["uid"], is_ours)
