"""Options that are typed in the model, and open in the CRD."""

import pytest
from pydantic import Field

from trimtab import Model, Resource
from trimtab.controllers.ray.models.lenient import Lenient
from trimtab.kube.crd import version_schema


class Step(Model):
    after_seconds: int = 0


class Options(Lenient):
    steps: list[Step] = Field(default_factory=list)


class Holder(Resource, group="example.com", version="v1"):
    options: Options | None = None


@pytest.mark.parametrize(
    ("written", "fields"),
    [
        ({"steps": [{"afterSeconds": 1}]}, []),
        ({"steps": "all", "other": 1}, ["options.steps"]),
        ({"steps": [{}, {"afterSeconds": "soon"}]}, ["options.steps[1].afterSeconds"]),
        ({"step": [], "steps": [{"after": 1}]}, ["options.step", "options.steps[0].after"]),
    ],
)
def test_what_does_not_fit_is_named_and_kept(written, fields):
    holder = Holder.from_json({"metadata": {}, "options": written})
    assert [each.field for each in holder.options.misfits("options")] == fields
    assert holder.to_json()["options"] == written
    assert isinstance(holder.options.steps, list)


def test_the_crd_takes_any_object():
    schema = version_schema(Holder)["properties"]["options"]
    assert schema == {"type": "object", "x-kubernetes-preserve-unknown-fields": True}
