"""python -m tasks worker threads|prefork, or beat, or flower

Unlike `celery -A tasks`, this does not look for `tasks` in the working directory first.
"""

import os
import socket
import sys

from tasks import app

HEARTBEAT_SECONDS = 10


def run_worker(pool: str) -> int:
    """Without Celery's command line, whose shell and plugins would take 15 MB."""
    worker = app.Worker(
        hostname=f"worker-{os.getpid()}@{socket.gethostname()}",
        pool_cls=pool,
        quiet=True,
        # Gossip has every worker read every other's heartbeat, and mingle delays the start.
        without_gossip=True,
        without_mingle=True,
        heartbeat_interval=HEARTBEAT_SECONDS,
    )
    worker.start()
    return int(worker.exitcode or 0)


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["worker", pool]:
            sys.exit(run_worker(pool))
        case arguments:
            app.start(arguments)
