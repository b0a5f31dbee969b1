"""The three ways in which a step can fail to report, by what becomes of the action."""

from trimtab import TrimtabError

UNSUPPORTED = "UnsupportedFeature"
"""The reason of the Warning Event by which `trimtab plan` knows of a task that we cannot run."""


class Unreachable(TrimtabError):
    """A service is down. The action waits for as long as that lasts, and nothing is counted."""


class PluginError(TrimtabError):
    """Trying again may help. It counts towards `maxSystemFailures`, and the child is left alone."""


class BadTask(TrimtabError):
    """Trying again cannot help. The action fails at once, as the user's fault."""

    def __init__(self, message: str, code: str = "BadTaskSpecification") -> None:
        super().__init__(message)
        self.code = code


class Unsupported(BadTask):
    """The task needs what we lack."""
