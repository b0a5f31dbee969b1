"""A cluster on which a fleet's webhooks are not registered for a while."""

from contextlib import contextmanager

from trimtab import ApiError, merged
from trimtab.admission.registration import configurations
from trimtab.testing import eventually


@contextmanager
def without_admission(fleet, admin, user, *probes):
    """Admission refuses `user` the probes, which thus tell when the server has caught up."""

    def is_refused(probe):
        where = f"/apis/{probe['apiVersion']}/namespaces/{user.namespace}/{probe['kind'].lower()}s"
        try:
            user.api.request("POST", where, probe, query={"dryRun": "All"})
        except ApiError as error:
            assert "denied the request" in str(error)
            return True
        return False

    kept = [admin.api.get(each.kind, each.key) for each in configurations(fleet.setup)]
    for each in configurations(fleet.setup):
        admin.api.delete(each.kind, each.key)
    try:
        eventually(lambda: not any(map(is_refused, probes)))
        yield
    finally:
        for body in kept:
            admin.create(merged(body, {"metadata": {"resourceVersion": None, "uid": None}}))
        eventually(lambda: all(map(is_refused, probes)))
