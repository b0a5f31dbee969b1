"""Two spellings of one pod: as people type it, and as a Go client sends it back."""

BY_HAND = {
    "spec": {
        "hostNetwork": False,
        "nodeSelector": {},
        "volumes": [{"name": "v", "emptyDir": {"sizeLimit": "1024Mi"}}],
        "containers": [
            {
                "name": "main",
                "image": "example.invalid/work",
                "args": [],
                "env": [
                    {"name": "EMPTY", "value": ""},
                    {"name": "CPUS", "valueFrom": {"resourceFieldRef": {"resource": "limits.cpu"}}},
                ],
                "resources": {"limits": {"cpu": 1, "memory": "0.5Gi"}},
                "securityContext": {"allowPrivilegeEscalation": False},
                "volumeMounts": [{"name": "v", "mountPath": "/v", "readOnly": False}],
            },
            {"name": "side", "image": "example.invalid/side"},
        ],
    }
}
_CPUS = {"resourceFieldRef": {"resource": "limits.cpu", "divisor": "0"}}
BY_GO = {
    "metadata": {},
    "spec": {
        "volumes": [{"name": "v", "emptyDir": {"sizeLimit": "1Gi"}}],
        "containers": [
            {
                "name": "main",
                "image": "example.invalid/work",
                "env": [{"name": "EMPTY"}, {"name": "CPUS", "valueFrom": _CPUS}],
                "resources": {"limits": {"cpu": "1", "memory": "512Mi"}},
                "securityContext": {"allowPrivilegeEscalation": False},
                "volumeMounts": [{"name": "v", "mountPath": "/v"}],
            },
            {"name": "side", "image": "example.invalid/side", "resources": {}},
        ],
    },
}
