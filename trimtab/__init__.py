"""Trimtab's SDK. Everything that a controller needs is imported from here."""

from trimtab.engine.approval.author import Author
from trimtab.engine.approval.signatures import relayed
from trimtab.errors import (
    AlreadyExists,
    ApiError,
    ClaimLost,
    ConfigError,
    Conflict,
    DeadlineExceeded,
    Denied,
    Fault,
    Interrupted,
    Invalid,
    Limited,
    NoAnswer,
    NotFound,
    StoreUnavailable,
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
from trimtab.kube.conditions import Condition, with_condition
from trimtab.kube.fields import moved
from trimtab.kube.kinds import Key
from trimtab.kube.merge_patch import merged
from trimtab.kube.models import Column, KeyedBy, Model, Resource, Rule, ScalePaths
from trimtab.kube.names import is_dns_label, is_dns_subdomain, is_label_key, is_label_value
from trimtab.kube.objects import At, Object, View, as_json
from trimtab.kube.quantities import format_quantity, parse_quantity
from trimtab.kube.selectors import labels_match
from trimtab.kube.spelling import canonical, same_meaning
from trimtab.sdk.config_map_settings import ConfigMapSettings
from trimtab.sdk.context import Context
from trimtab.sdk.controller import Controller
from trimtab.sdk.http_calls import http_call
from trimtab.sdk.ledger import Ledger
from trimtab.sdk.limits import LimitedCall
from trimtab.sdk.reader import Reader
from trimtab.sdk.review import Review
from trimtab.spec.annotations import APPROVAL_ANNOTATION
from trimtab.spec.declarations import Backoff, Counter, Histogram, Index, Requeue, Total
from trimtab.spec.limits import Limit
from trimtab.spec.permissions import Permission
from trimtab.spec.remote import RemoteCluster
from trimtab.spec.settings import Duration, LeaderElection, Settings

__all__ = [
    "APPROVAL_ANNOTATION",
    "JSON",
    "AlreadyExists",
    "ApiError",
    "At",
    "Author",
    "Backoff",
    "ClaimLost",
    "Column",
    "Condition",
    "ConfigError",
    "ConfigMap",
    "ConfigMapSettings",
    "Conflict",
    "Context",
    "Controller",
    "Counter",
    "DeadlineExceeded",
    "Denied",
    "Deployment",
    "Duration",
    "Fault",
    "Histogram",
    "Index",
    "Interrupted",
    "Invalid",
    "Job",
    "Key",
    "KeyedBy",
    "LeaderElection",
    "Ledger",
    "Limit",
    "Limited",
    "LimitedCall",
    "Model",
    "Namespace",
    "NoAnswer",
    "Node",
    "NotFound",
    "Object",
    "Permission",
    "PersistentVolumeClaim",
    "Pod",
    "Reader",
    "RemoteCluster",
    "Requeue",
    "Resource",
    "Review",
    "Rule",
    "ScalePaths",
    "Secret",
    "Service",
    "ServiceAccount",
    "Settings",
    "StoreUnavailable",
    "TerminalError",
    "Total",
    "TrimtabError",
    "Unapproved",
    "UnknownField",
    "View",
    "as_json",
    "canonical",
    "format_quantity",
    "http_call",
    "is_dns_label",
    "is_dns_subdomain",
    "is_label_key",
    "is_label_value",
    "labels_match",
    "merged",
    "moved",
    "parse_quantity",
    "relayed",
    "same_meaning",
    "with_condition",
]
