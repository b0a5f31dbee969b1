"""A Redis on loopback, behind a password, that saves nothing."""

import secrets
from pathlib import Path

from pydantic import SecretStr

from trimtab.config.schema import Config
from trimtab.sandbox.ports import free_port
from trimtab.sandbox.processes import Process, await_ready
from trimtab.store.connection import check_access, connect


class RedisServer:
    def __init__(self, program: Path, state: Path, logs: Path, password: str = "") -> None:
        self.port = port = free_port()
        self.password = password = password or secrets.token_hex(16)
        self.url = f"redis://:{password}@127.0.0.1:{port}/0"
        # In a file, because other users can read a command line.
        settings = state / "redis.conf"
        settings.write_text(f'bind 127.0.0.1\nport {port}\nrequirepass {password}\nsave ""\n')
        self.process = Process("redis", [program, settings, "--dir", state], logs / "redis.log")

    def await_ready(self) -> None:
        config = Config.model_construct(redis_url=SecretStr(self.url))

        def answers() -> bool:
            with connect(config) as client:
                check_access(client, config)
            return True

        await_ready("Redis", answers, [self.process])
