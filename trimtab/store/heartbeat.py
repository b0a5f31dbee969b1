"""Which processes are running. Each says so every few seconds, and is forgotten when it stops."""

import os
import socket
from collections.abc import Sequence
from contextlib import suppress

import redis
from pydantic import BaseModel, ValidationError

from trimtab.config.schema import Config
from trimtab.store.connection import ROOT, translated_errors

ANNOUNCE_SECONDS = 3
MISSING_AFTER_SECONDS = 10
_KEY = f"{ROOT}processes"


class Heartbeat(BaseModel):
    role: str
    name: str
    version: str
    controllers: Sequence[str]
    started_at: float
    seen_at: float = 0


def process_name() -> str:
    return f"{socket.gethostname()}-{os.getpid()}"


def announce(client: redis.Redis, config: Config, heartbeat: Heartbeat) -> None:
    with translated_errors(config):
        seen = heartbeat.model_copy(update={"seen_at": client.time()[0]})
        client.hset(_KEY, heartbeat.name, seen.model_dump_json())


def withdraw(client: redis.Redis, config: Config, name: str) -> None:
    with translated_errors(config):
        client.hdel(_KEY, name)


def present(client: redis.Redis, config: Config) -> list[Heartbeat]:
    found = []
    with translated_errors(config):
        now = client.time()[0]
        for stored in client.hvals(_KEY):
            with suppress(ValidationError):
                found.append(Heartbeat.model_validate_json(stored))
    recent = (each for each in found if now - each.seen_at <= MISSING_AFTER_SECONDS)
    return sorted(recent, key=lambda each: (each.role, each.name))


def forget_missing(client: redis.Redis, config: Config) -> None:
    with translated_errors(config):
        known = set(client.hkeys(_KEY))
        for name in known - {each.name.encode() for each in present(client, config)}:
            client.hdel(_KEY, name)
