"""A real Kubernetes control plane, and stand-ins for a kubelet, KubeRay and a Qdrant server."""
