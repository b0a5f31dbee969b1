"""The part of `Controller` for those who run it: installation, commands, metrics and config."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any
from wsgiref.types import WSGIApplication

from trimtab.kube.codec import JSON
from trimtab.kube.objects import View
from trimtab.sdk.declaring import Declaring, Decorator, F
from trimtab.sdk.reader import Reader
from trimtab.spec.declarations import (
    Counter,
    Gauge,
    Histogram,
    UpstreamConfig,
)

DevSettings = Callable[[Path, str], JSON]
DevService = Callable[[Path], WSGIApplication]
Sampler = Callable[[Reader], Iterable[tuple[Sequence[str], float]]]
Translator = Callable[[JSON | None, Mapping[str, str]], JSON]

PROMETHEUS_BUCKETS = (0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10)


class Operating(Declaring):
    def installs(
        self, function: Callable[[Any], Iterable[View]]
    ) -> Callable[[Any], Iterable[View]]:
        """Register `function(settings)`, which yields more objects for `trimtab install`."""
        self._add(prerequisites=self._checked(function, "settings"))
        return function

    def command(self, function: F) -> F:
        """Register `trimtab NAME FUNCTION`. Its parameters, which need defaults, are options."""
        name = function.__name__.replace("_", "-")
        self._set(commands={**self._declared.commands, name: self._checked(function)})
        return function

    def counter(self, name: str, help: str, labels: Sequence[str] = ()) -> Counter:
        """Declare a Prometheus counter for the whole fleet, to pass to `ctx.count`."""
        counter = Counter(name, help, tuple(labels))
        self._add(counters=counter)
        return counter

    def histogram(
        self,
        name: str,
        help: str,
        labels: Sequence[str] = (),
        *,
        buckets: Iterable[float] = PROMETHEUS_BUCKETS,
    ) -> Histogram:
        """Declare a Prometheus histogram for the whole fleet, to pass to `ctx.observe`."""
        histogram = Histogram(name, help, tuple(labels), tuple(sorted(map(float, buckets))))
        self._add(histograms=histogram)
        return histogram

    def gauge(self, name: str, help: str, labels: Sequence[str] = ()) -> Decorator[Sampler]:
        """Register `function(reader)`, which yields label values and a number for each series.

        It runs at each scrape, in the leading watcher, and should read only watched kinds.
        """

        def register(function: Sampler) -> Sampler:
            self._add(gauges=Gauge(name, help, tuple(labels), self._checked(function, "reader")))
            return function

        return register

    def upstream_config(
        self,
        *flags: str,
        variables: Sequence[str] = (),
        file_silences_flags: bool | Sequence[str] = False,
        file_keys: Sequence[str] = (),
    ) -> Decorator[Translator]:
        """Register `function(document, flags)` to accept a replaced operator's configuration.

        It is called with that operator's file, if any, and then with those of `flags` and of the
        environment's `variables` that were given. It returns the same wishes in the shape of
        Trimtab's config file, or raises `Invalid`. `--config` knows the operator's file by its
        `kind` or `apiVersion`, or by any of `file_keys` at its top. With that file, the flags
        in `file_silences_flags` are ignored, or all flags if it is true.
        """

        def register(function: Translator) -> Translator:
            translate = self._checked(function, "document", "flags")
            silenced = flags if file_silences_flags is True else file_silences_flags or ()
            config = UpstreamConfig(flags, translate, variables, silenced, file_keys)
            self._set(upstream=config)
            return function

        return register

    def dev_settings(self, function: DevSettings) -> DevSettings:
        """Register `function(folder, url)`: defaults under `trimtab dev` and compose, only.

        Every role has the controller's `folder`, and pods may mount it as a `hostPath`. Workers
        reach its `dev_service` at `url`.
        """
        self._set(dev_defaults=self._checked(function, "folder", "url"))
        return function

    def dev_service(self, function: DevService) -> DevService:
        """Register `function(folder)`, whose WSGI application stands in there for other systems."""
        self._set(dev_application=self._checked(function, "folder"))
        return function
