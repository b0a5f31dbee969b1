"""Every generally available built-in kind, and its parts, under Kubernetes' names.

A kind, such as `StatefulSet`, is a `View`. A part, such as `PodTemplateSpec`, is a `TypedDict`.
"""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from trimtab.kube.builtin import *  # noqa: F403
else:
    from trimtab.kube.builtin import __dir__, __getattr__  # noqa: F401
