"""The cluster network's addresses. They exist only in our own namespaces."""

from ipaddress import IPv4Network

PODS = IPv4Network("10.64.0.0/16")
SERVICES = IPv4Network("10.96.0.0/16")
NODE = str(PODS[1])
API_SERVICE = str(SERVICES[1])
LOOPBACK = "127.0.0.1"
KUBELET_PORT = 10250
DOMAIN = "cluster.local"

CERTIFIED_HOSTS = (
    NODE,
    API_SERVICE,
    "kubernetes",
    "kubernetes.default",
    "kubernetes.default.svc",
    f"kubernetes.default.svc.{DOMAIN}",
)
"""What the API server and the node are called from inside."""
