from datetime import UTC, datetime, timedelta

from trimtab.admission.certificates import Bundle, renewed

START = datetime(2030, 1, 1, tzinfo=UTC)
LIFETIME = timedelta(days=30)
HOSTS = ["webhook.example.svc", "127.0.0.1"]


def stored(bundle):
    return Bundle.from_files(bundle.to_files())


def test_whatever_is_served_is_valid_and_was_trusted_a_week_before():
    history = [renewed(Bundle(), HOSTS, START, LIFETIME)]
    for day in range(1, 300):
        now = START + timedelta(days=day)
        bundle = renewed(stored(history[-1]), HOSTS, now, LIFETIME)
        trusted = history[max(day - 7, 0)].authorities
        assert bundle.leaf.certificate.issuer in [each.certificate.subject for each in trusted]
        assert bundle.leaf.expires - now > timedelta(days=7)
        assert len(bundle.authorities) <= 2
        assert renewed(bundle, HOSTS, now, LIFETIME).to_files() == bundle.to_files()
        history.append(bundle)
    assert len({bundle.leaf.certificate.issuer for bundle in history}) >= 4


def test_a_new_host_gets_a_new_certificate_from_the_same_authority():
    first = renewed(Bundle(), HOSTS, START, LIFETIME)
    second = renewed(first, [*HOSTS, "other.example"], START, LIFETIME)
    assert (second.authorities == first.authorities, second.leaf == first.leaf) == (True, False)


def test_a_damaged_or_long_expired_secret_is_replaced():
    first = renewed(Bundle(), HOSTS, START, LIFETIME)
    later = START + 100 * LIFETIME
    for bundle, now in (
        (Bundle.from_files(first.to_files() | {"ca.key": b"junk"}), START),
        (first, later),
    ):
        fresh = renewed(bundle, HOSTS, now, LIFETIME)
        (authority,) = fresh.authorities
        fresh.leaf.certificate.verify_directly_issued_by(authority.certificate)
        assert fresh.leaf.expires > now
