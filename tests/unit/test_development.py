"""What a controller may bring for `trimtab dev`, and declarations that follow from settings."""

import threading

import pytest
import urllib3

from beat_schedule import periodic_tasks
from trimtab.admission.registration import configurations
from trimtab.config import development, registry
from trimtab.config.options import Options
from trimtab.config.setup import Setup
from trimtab.errors import ConfigError
from trimtab.sandbox.dev_services import _by_first_step, wsgi_server

SHOP = """
from trimtab import ConfigMap, Controller, Settings

class Shop(Settings):
    billing: str = "none"
    archive: str = "none"
    tidy_every: float = 0

shop = Controller("shop", ConfigMap, settings=Shop)
shop.reconcile(lambda obj, ctx: None)
shop.dev_settings(lambda folder, url: {"billing": url, "archive": str(folder)})
shop.sweep(every=lambda settings: settings.tidy_every)(lambda ctx: None)
shop.validate(ConfigMap, "shop.example.com")(lambda obj, review: None)
"""


@pytest.fixture
def load(tmp_path):
    def load(section="{}"):
        (tmp_path / "shop.py").write_text(SHOP)
        (tmp_path / "config.yaml").write_text(f"controllers: {{shop: {section}}}")
        return Setup.load(Options((), [str(tmp_path / "shop.py")], tmp_path / "config.yaml"))

    return load


def test_development_defaults_apply_only_there_and_lie_beneath_the_users(load, monkeypatch):
    def settings(*section):
        found = load(*section).controllers["shop"].settings
        return found.billing, found.archive

    monkeypatch.setenv(development.FILES, "/files")
    monkeypatch.setenv(development.STAND_INS, "")
    assert settings() == ("none", "none")
    monkeypatch.setenv(development.STAND_INS, "http://stand-ins.invalid")
    assert settings() == ("http://stand-ins.invalid/shop", "/files/shop")
    assert settings("{billing: mine}") == ("mine", "/files/shop")


def test_a_sweeps_period_may_be_a_setting_and_zero_is_off(load):
    def periods(*section):
        return [
            each.every for each in periodic_tasks(load(*section)) if each.task == "trimtab.sweep"
        ]

    assert (periods(), periods("{tidy_every: 7}")) == ([], [7])


def test_hooks_may_be_narrowed_to_namespaces_or_left_unregistered(load):
    (configuration,) = configurations(load("{webhook_namespace_selector: team=ml}"))
    terms = configuration.to_json()["webhooks"][0]["namespaceSelector"]["matchExpressions"]
    assert {"key": "team", "operator": "In", "values": ["ml"]} in terms
    assert list(configurations(load("{register_webhooks: false}"))) == []


def test_each_stand_in_is_served_under_its_controllers_name():
    def echo_path(environ, respond):
        respond("200 OK", [])
        return [environ["PATH_INFO"].encode(), environ["wsgi.input"].read()]

    with wsgi_server("127.0.0.1", 0, _by_first_step({"shop": echo_path})) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}"
        replies = [
            urllib3.request("POST", url + path, body=b"!", timeout=30)
            for path in ("/shop/pay", "/readyz", "/")
        ]
        server.shutdown()
    assert [(each.status, each.data) for each in replies] == [
        (200, b"/pay!"),
        (200, b""),
        (404, b""),
    ]


def test_a_controller_whose_extra_is_missing_is_not_installed(tmp_path, monkeypatch):
    (info := tmp_path / "acme-1.dist-info").mkdir()
    requirement = 'Requires-Dist: no-such-package>=1; extra == "heavy"'
    (info / "METADATA").write_text(f"Name: acme\nVersion: 1\n{requirement}\n")
    entries = "[trimtab.controllers]\nheavy = acme:heavy [heavy]\nlight = acme:light\n"
    (info / "entry_points.txt").write_text(entries)
    monkeypatch.syspath_prepend(tmp_path)
    assert {"heavy", "light"} & set(registry.installed()) == {"light"}
    with pytest.raises(ConfigError, match=r"controller heavy: install acme\[heavy\]"):
        registry.find_controllers(["heavy"], [])
