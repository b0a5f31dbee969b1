"""The versions in which an object's field managers wrote.

Once one of them is gone from the CRD, every server-side apply to that object fails.
"""

from collections.abc import Collection

from trimtab.kube.codec import JSON


def managed_versions(body: JSON) -> set[str]:
    return set(map(_version_of, body["metadata"].get("managedFields") or []))


def managed_without(body: JSON, versions: Collection[str]) -> list[JSON]:
    """Its `managedFields`, in which those who wrote in `versions` keep only their metadata.

    Any other path may now mean another field, which their next apply would remove.
    """
    entries = body["metadata"]["managedFields"]
    moved = [
        each | {"apiVersion": body["apiVersion"], "fieldsV1": {"f:metadata": _metadata_of(each)}}
        for each in entries
        if _version_of(each) in versions
    ]
    # Of two entries for one manager and version, the API server takes the later.
    return moved + [each for each in entries if _version_of(each) not in versions]


def _version_of(entry: JSON) -> str:
    return str(entry.get("apiVersion", "")).rpartition("/")[2]


def _metadata_of(entry: JSON) -> JSON:
    """Never empty: with no entries left, the next apply would conflict over every field."""
    return entry.get("fieldsV1", {}).get("f:metadata") or {"f:name": {}}
