"""A Helm chart: the plain manifests as data, and templates that lay values over them."""

from trimtab.install.helm.chart import write_chart
from trimtab.install.helm.releases import refuse_helm_release

__all__ = ["refuse_helm_release", "write_chart"]
