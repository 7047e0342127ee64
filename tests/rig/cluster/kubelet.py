"""What a kubelet would give a pod's first container: its variables and its files. Paths and Services are mapped."""

import base64
import math
import os
import re
import sys
import tempfile
from pathlib import Path

from huggingface_hub.constants import HF_HOME

from tests.rig.cluster.control_plane import ROOT

PASSED_ON = ("HF_ENDPOINT", "HF_HUB_", "SSL_CERT_", "REQUESTS_CA_", "LANG")


class Kubelet:
    def __init__(self, namespace, folder):
        self.namespace, self.folder = namespace, folder
        self.addresses = {}
        """By component, where the stand-in for its pods listens."""

    def environment(self, pod):
        container, mounts = pod["spec"]["containers"][0], self._mount(pod)
        variables = {}
        for variable in container.get("env", ()):
            value = self._value(variable["valueFrom"], pod) if "valueFrom" in variable else variable["value"]
            variables[variable["name"]] = self._resolved(_mapped(value, mounts))
        image = {"PATH": f"{Path(sys.executable).parent}:/usr/bin:/bin", "PYTHONPATH": str(ROOT)}
        return {
            **{name: value for name, value in os.environ.items() if name.startswith(PASSED_ON)},
            **image,
            **variables,
        }

    def command(self, pod, environment):
        given = pod["spec"]["containers"][0]["command"]
        return [re.sub(r"\$\((\w+)\)", lambda name: environment[name[1]], part) for part in given]

    def _value(self, source, pod):
        if reference := source.get("secretKeyRef"):
            return self.namespace.secret(reference["name"], reference["key"])
        if "resourceFieldRef" in source:
            cpus = pod["spec"]["containers"][0]["resources"]["requests"]["cpu"]
            return str(math.ceil(float(cpus.replace("m", "e-3"))))
        return {"metadata.uid": pod["metadata"].get("uid"), "status.podIP": "127.0.0.1"}[
            source["fieldRef"]["fieldPath"]
        ]

    def _resolved(self, value):
        """Only by a Service that exists, and selects that component."""
        for service in self.namespace.listed("services") if "://" in value else ():
            if address := self.addresses.get(service["spec"]["selector"].get("rescind.dev/component")):
                value = value.replace(f"{service['metadata']['name']}:{service['spec']['ports'][0]['port']}", address)
        return value

    def _mount(self, pod):
        own = Path(tempfile.mkdtemp(dir=self.folder, prefix="pod-"))
        volumes = {volume["name"]: self._volume(volume, own) for volume in pod["spec"]["volumes"]}
        mounts = {}
        for mount in pod["spec"]["containers"][0]["volumeMounts"]:
            if "subPath" in mount:
                Path(_mapped(mount["mountPath"], mounts)).symlink_to(volumes[mount["name"]] / mount["subPath"])
            else:
                mounts[mount["mountPath"]] = volumes[mount["name"]]
        return mounts

    def _volume(self, volume, own):
        folder, files = own / volume["name"], {}
        if claim := volume.get("persistentVolumeClaim"):
            uid = self.namespace.get("persistentvolumeclaims", claim["claimName"])["metadata"]["uid"]
            folder = Path(HF_HOME) if claim["claimName"] == "rescind-models" else self.folder / uid
        elif secret := volume.get("secret"):
            data = self.namespace.get("secrets", secret["secretName"])["data"]
            files = {name: base64.b64decode(value).decode() for name, value in data.items()}
        elif config := volume.get("configMap"):
            files = self.namespace.get("configmaps", config["name"])["data"]
        folder.mkdir(parents=True, exist_ok=True)
        for name, text in files.items():
            (folder / name).write_text(text)
        return folder


def _mapped(value, mounts):
    inside = next((path for path in mounts if f"{value}/".startswith(f"{path}/")), None)
    return f"{mounts[inside]}{value.removeprefix(inside)}" if inside else value
