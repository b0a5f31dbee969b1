"""Celery's configuration. A message is only a wake-up, so little of its machinery is on."""

import sys
import warnings

from celery import Celery
from kombu import Queue

import beat_schedule
from tasks import broker, flower, lifecycle, periodic, reconcile
from trimtab.config.setup import Setup
from trimtab.roles.startup import one_line_exit
from trimtab.store.wakeups import MAINTENANCE_QUEUE, Broker, queue_of


def create_app(setup: Setup) -> Celery:
    config = setup.config
    redis = Broker.of(config)
    celery = Celery("trimtab")
    celery.conf.update(
        broker_url=redis.url,
        broker_use_ssl=redis.tls,
        broker_transport_options=redis.options,
        broker_connection_retry_on_startup=True,
        broker_connection_max_retries=None,
        broker_channel_error_retry=True,
        accept_content=["json"],
        task_ignore_result=True,
        result_expires=None,
        # There is no result backend, and each thread would search the entry points for its own.
        result_backend_thread_safe=True,
        task_queues=[
            Queue(MAINTENANCE_QUEUE),
            *(Queue(queue_of(name)) for name in setup.controllers),
        ],
        task_default_queue=MAINTENANCE_QUEUE,
        # Together these keep a worker from holding wake-ups that it has no free thread for.
        task_acks_late=True,
        worker_prefetch_multiplier=1,
        worker_enable_prefetch_count_reduction=False,
        worker_cancel_long_running_tasks_on_connection_loss=False,
        # Celery takes `--pool prefork` for "not given", and would overrule it with this setting.
        worker_pool="prefork" if any(arg.endswith("prefork") for arg in sys.argv) else "threads",
        worker_consumer="tasks.broker:Consumer",
        worker_concurrency=config.threads,
        worker_redirect_stdouts=False,
        beat_scheduler="tasks.beat:TurnTakingScheduler",
        beat_schedule=beat_schedule.schedule(setup),
        trimtab_setup=setup,
    )
    reconcile.register(celery)
    periodic.register(celery)
    lifecycle.install(setup)
    broker.install()
    # It is about pickle, which is not accepted, and would be a paragraph of plain text in the log.
    warnings.filterwarnings("ignore", "You're running the worker with superuser privileges")
    # Celery has no signal for the start of Flower.
    if "flower" in sys.argv[1:]:
        flower.prepare(setup)
    return celery


with one_line_exit():
    app = create_app(Setup.from_environment(uses_api="worker" in sys.argv[1:]))
