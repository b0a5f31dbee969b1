"""Which tasks are refused, because a plain pod would not do what they ask."""

from contextlib import nullcontext

import pytest

from tests.flyte.manifests import action, template
from trimtab.controllers.flyte import TaskAction
from trimtab.controllers.flyte.attempt import Attempt
from trimtab.controllers.flyte.errors import Unsupported
from trimtab.controllers.flyte.plugins.support import check_type
from trimtab.controllers.flyte.settings import FlyteSettings


def attempt(task, **settings):
    return Attempt(TaskAction.from_json(action(task)), FlyteSettings(**settings), 1)


@pytest.mark.parametrize(
    ("type", "custom", "chosen", "refused"),
    [
        ("ray", {}, {}, True),
        ("bigquery", {"project": "p"}, {}, True),
        ("array", {}, {"array": "k8s-array"}, True),
        ("pytorch", {"workers": 1}, {"pytorch": "container"}, False),
        ("python", {"anything": 1}, {}, False),
        ("python-task", {}, {}, False),
    ],
)
def test_a_type_that_needs_a_plugin_is_refused(type, custom, chosen, refused):
    tasks = {"task-plugins": {"default-for-task-types": chosen}}
    with pytest.raises(Unsupported, match=type) if refused else nullcontext():
        check_type(attempt(template(type=type, custom=custom), tasks=tasks))
