"""Single passes in the test's own process, with no Harness around them."""

from trimtab import Context, Settings
from trimtab.engine.pass_state import PassState
from trimtab.engine.standalone import StandaloneBackend
from trimtab.engine.writer import Writer
from trimtab.sdk.controller import declaration_of
from trimtab.spec.controller import specs_of
from trimtab.spec.installation import Home


def spec_of(controller, settings=None):
    return specs_of(declaration_of(controller), settings or Settings(), Home())[controller.name]


def live_backend(controller, api, settings=None):
    return StandaloneBackend(spec_of(controller, settings), api, {})


def context_on(backend, subject=None):
    return Context(PassState(backend, Writer(backend), subject))
