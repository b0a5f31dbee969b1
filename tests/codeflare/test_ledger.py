"""The ledgers that the last release stored are read, and written back to the byte."""

from types import SimpleNamespace

import pytest

from trimtab import ConfigMap, Ledger
from trimtab.controllers.codeflare.instascale.budget import Reservation
from trimtab.controllers.codeflare.ledger import Entries
from trimtab.controllers.codeflare.queueing.orders import Order

STORED = {
    Order: '[{"action":"admit","uid":"u","generation":2,"last_admitted":1767225600.000001}]',
    Reservation: '[{"tenant":{"namespace":"n","name":"w","uid":"u"},"machines":3}]',
}


@pytest.mark.parametrize("entry", STORED)
def test_a_stored_ledger_keeps_its_format(entry):
    data, patches = {"entries.v1": STORED[entry]}, []
    ctx = SimpleNamespace(
        get=lambda *_, **__: ConfigMap(data=data), patch=lambda _, patch: patches.append(patch)
    )
    ledger = Ledger(ctx, "ledger", namespace="n")
    ledger.commit(Entries[entry](entries=ledger.read(Entries[entry]).entries))
    assert patches == [{"data": data}]
