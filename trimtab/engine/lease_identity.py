"""What a fleet calls itself in a Lease, and the Lease that keeps two fleets apart."""

from trimtab.kube.kinds import Key


def own_lease(namespace: str, installation: str, controller: str) -> Key:
    """Joined by a dot, which neither name can hold."""
    return Key(namespace, f"{installation}.{controller}")


def holder_stem(namespace: str, installation: str, controller: str) -> str:
    """What all fleets of an installation have in common, whichever Redis they use."""
    return f"trimtab_{namespace}_{installation}_{controller}"


def holder_on(stem: str, redis_id: str) -> str:
    """What a Lease says while the fleet on this Redis holds it, whichever watcher renews it."""
    return f"{stem}_{redis_id}"


def stem_of(holder: str) -> str:
    return "_".join(holder.split("_")[:4])


def names_in(holder: str) -> tuple[str, str]:
    """The installation and the controller. Both are empty unless the holder is a fleet."""
    match holder.split("_"):
        case ["trimtab", _, installation, controller, *_]:
            return installation, controller
    return "", ""
