"""What a cluster needs to run Trimtab, as manifests that can be printed or applied."""

from trimtab.install.apply import install
from trimtab.install.labels import MANAGER
from trimtab.install.layout import Layout
from trimtab.install.manifests import manifests

__all__ = ["MANAGER", "Layout", "install", "manifests"]
