"""What the clouds' answers mean for a task. No error quotes one, since it may hold a value."""

import re
from collections.abc import Callable

import requests

from trimtab import JSON
from trimtab.controllers.flyte.errors import PluginError, Unreachable

PATIENCE_SECONDS = 10


def failure(service: str, name: str, status: int, code: object = "") -> Exception:
    """A refusal is not taken for absence, or the task would get a wider scope's value."""
    said = f" {code}" if re.fullmatch(r"\w{1,64}", str(code)) else ""
    problem = f"{service}: status {status}{said} for the secret {name}"
    return (Unreachable if status in (408, 429) or status >= 500 else PluginError)(problem)


def unanswered(service: str, error: Exception) -> Unreachable:
    return Unreachable(f"{service} did not answer: {type(error).__name__}")


def without_credentials(service: str, error: Exception) -> Unreachable:
    """The service that hands them out may be down, which looks the same as having none."""
    return Unreachable(f"{service}: the worker got no credentials: {type(error).__name__}")


class RestService:
    def __init__(self, title: str, value_in: Callable[[JSON], bytes]) -> None:
        self._title, self._value_in, self._session = title, value_in, requests.Session()

    def get(self, name: str, url: str, headers: dict[str, str]) -> bytes | None:
        try:
            reply = self._session.get(
                url, headers=headers, timeout=PATIENCE_SECONDS, allow_redirects=False
            )
        except requests.RequestException as error:
            raise unanswered(self._title, error) from None
        if reply.status_code == 404:
            return None
        if reply.status_code != 200:
            raise failure(self._title, name, reply.status_code)
        try:
            return self._value_in(reply.json())
        except (ValueError, KeyError, TypeError, AttributeError):
            problem = f"the secret {name} is not in the form that Flyte writes"
            raise PluginError(f"{self._title}: {problem}") from None
