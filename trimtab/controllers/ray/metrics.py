"""What the three kinds' metrics share. All come from the statuses, so a restart loses none."""

from collections.abc import Iterator, Sequence
from typing import TypeVar

from trimtab import Reader
from trimtab.controllers.ray.models import RayCluster, RayJob, RayService
from trimtab.controllers.ray.settings import RaySettings

T = TypeVar("T", RayCluster, RayJob, RayService)
Samples = Iterator[tuple[Sequence[str], float]]

WHO = ("name", "namespace", "uid")
WITH_CONDITION = (*WHO, "condition")


def each_of(kind: type[T], reader: Reader) -> list[tuple[tuple[str, ...], T]]:
    found = reader.list(kind, namespace="") if reader.settings(RaySettings).metrics else []
    return [((obj.name, obj.namespace, obj.uid), obj) for obj in found]
