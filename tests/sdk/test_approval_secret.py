"""The record of the objects that had begun, in a real Secret."""

from structlog.testing import capture_logs

from trimtab.engine.approval.secret import with_begun
from trimtab.engine.approval.signatures import DIGEST_BYTES
from trimtab.kube.kinds import Kind
from trimtab.spec.installation import Home


def test_however_many_kinds_are_flooded_each_is_recorded_and_later_ones_have_room(cluster):
    def recorded(plural, objects):
        kind = Kind("begun.example", "v1", plural.title(), plural)
        digests = (number.to_bytes(DIGEST_BYTES) for number in range(objects))
        secret = with_begun(cluster.api, Home(cluster.namespace), "some", kind, lambda _: digests)
        return len(secret.begun("some", kind))

    with capture_logs() as logs:
        flooded = [recorded(f"floods{number}", 20_000) for number in range(10)]
        assert recorded("quiets", 300) == 300
    assert flooded[:2] == [20_000, 20_000]
    assert [(each["kind"], each["objects"]) for each in logs] == [
        (f"floods{number}.begun.example", 20_000 - flooded[number]) for number in range(2, 10)
    ]
