"""Trimtab's SDK. Everything that a controller needs is imported from here."""

from trimtab.engine.author import Author
from trimtab.engine.context import Context
from trimtab.engine.controller import Controller
from trimtab.engine.declarations import Requeue
from trimtab.engine.ledger import Ledger
from trimtab.engine.permissions import Permission
from trimtab.engine.reader import Reader
from trimtab.engine.review import Review
from trimtab.engine.settings import ConfigMapSettings, Duration, LeaderElection, Settings
from trimtab.engine.signatures import APPROVAL_ANNOTATION, relayed
from trimtab.errors import (
    AlreadyExists,
    ApiError,
    Conflict,
    Denied,
    Fault,
    Invalid,
    NotFound,
    TerminalError,
    TrimtabError,
    Unapproved,
    UnknownField,
)
from trimtab.kube.builtin import (
    ConfigMap,
    Deployment,
    Job,
    Namespace,
    Node,
    PersistentVolumeClaim,
    Pod,
    Secret,
    Service,
    ServiceAccount,
)
from trimtab.kube.codec import JSON
from trimtab.kube.compare import merged
from trimtab.kube.conditions import Condition, with_condition
from trimtab.kube.fields import moved
from trimtab.kube.kinds import Key
from trimtab.kube.models import Column, KeyedBy, Model, Resource, Rule, ScalePaths
from trimtab.kube.names import is_dns_label, is_dns_subdomain, is_label_key, is_label_value
from trimtab.kube.objects import At, View, as_json
from trimtab.kube.quantities import format_quantity, parse_quantity
from trimtab.kube.spelling import canonical, same_meaning

__all__ = [
    "APPROVAL_ANNOTATION",
    "JSON",
    "AlreadyExists",
    "ApiError",
    "At",
    "Author",
    "Column",
    "Condition",
    "ConfigMap",
    "ConfigMapSettings",
    "Conflict",
    "Context",
    "Controller",
    "Denied",
    "Deployment",
    "Duration",
    "Fault",
    "Invalid",
    "Job",
    "Key",
    "KeyedBy",
    "LeaderElection",
    "Ledger",
    "Model",
    "Namespace",
    "Node",
    "NotFound",
    "Permission",
    "PersistentVolumeClaim",
    "Pod",
    "Reader",
    "Requeue",
    "Resource",
    "Review",
    "Rule",
    "ScalePaths",
    "Secret",
    "Service",
    "ServiceAccount",
    "Settings",
    "TerminalError",
    "TrimtabError",
    "Unapproved",
    "UnknownField",
    "View",
    "as_json",
    "canonical",
    "format_quantity",
    "is_dns_label",
    "is_dns_subdomain",
    "is_label_key",
    "is_label_value",
    "merged",
    "moved",
    "parse_quantity",
    "relayed",
    "same_meaning",
    "with_condition",
]
