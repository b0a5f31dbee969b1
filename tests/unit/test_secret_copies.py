"""What the functions of a watcher see of a Secret, and what is kept of it."""

import base64
import gzip
import json

import pytest
import yaml
from structlog.testing import capture_logs

from trimtab import Controller, Secret
from trimtab.kube.redaction import notice_secrets, redacted, redacting
from trimtab.sdk.controller import declaration_of
from trimtab.spec.streams import streams_of
from trimtab.store import cache_entries

MANIFEST = {"kind": "Secret", "stringData": {"password": "hunter2"}}
AS_JSON = json.dumps(MANIFEST)
LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration"


def secret(annotations):
    metadata = {"name": "a", "uid": "u", "resourceVersion": "1", "annotations": annotations}
    return Secret(metadata=metadata, data={"password": "aHVudGVyMg=="}).to_json()


def stream_of(**declared):
    (stream,) = streams_of(declaration_of(Controller("copier", Secret, **declared)), [], "")
    return stream


@pytest.mark.parametrize(
    ("name", "value"),
    [
        (LAST_APPLIED, "hunter2"),
        ("kopf.zalando.org/last-handled-configuration", "hunter2"),
        ("kapp.k14s.io/original", "hunter2"),
        ("kapp.k14s.io/original-diff", "hunter2"),
        ("objectset.rio.cattle.io/applied", "hunter2"),
        ("openshift.io/token-secret.value", "hunter2"),
        ("kubernetes.io/change-cause", "kubectl create secret --from-literal=password=hunter2"),
        ("example.com/backup", AS_JSON),
        ("example.com/backup", json.dumps({"before": AS_JSON})),
        ("example.com/backup", yaml.safe_dump(MANIFEST)),
        ("example.com/backup", base64.b64encode(AS_JSON.encode()).decode()),
        ("example.com/backup", base64.b64encode(gzip.compress(b"hunter2", mtime=0)).decode()),
    ],
)
def test_g9_a_copy_of_the_data_is_shown_to_no_function(name, value):
    shown = stream_of().shown(secret({name: value, "copy-to": "a,b"}))
    assert shown["metadata"]["annotations"] == {"copy-to": "a,b"}
    assert "data" not in shown


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("example.com/original", "data/login"),
        ("example.com/copy-to", '["data", "web"]'),
        ("example.com/copy-to", "data,web-.*"),
        ("kubed.appscode.com/sync", ""),
    ],
)
def test_what_copiers_select_by_is_shown(name, value):
    assert stream_of().shown(secret({name: value}))["metadata"]["annotations"] == {name: value}


def test_g9_no_annotation_is_stored_even_if_it_is_shown():
    shown = stream_of().shown(secret({"note": "hunter2"}))
    assert "hunter2" in str(shown)
    assert b"hunter2" not in cache_entries.encoded(shown)


def test_g9_a_function_that_raises_is_logged_by_its_place_and_not_its_message():
    stream = stream_of(when=lambda each: int(each.annotations["note"]) > 0)
    with capture_logs() as lines:
        stream.route(stream.shown(secret({"note": "hunter2"})))
    assert lines[0]["error"].startswith(f"ValueError at {__file__}:")
    assert "hunter2" not in str(lines)


def test_g9_a_copy_of_earlier_data_is_masked_in_a_reconciles_error():
    body = secret({LAST_APPLIED: AS_JSON.replace("hunter2", "the-old-one") + "\n"})
    with redacting():
        notice_secrets(body)
        assert "the-old-one" not in redacted(f"cannot copy {body['metadata']}")
