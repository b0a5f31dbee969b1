"""Eno's names for labels, annotations and variables."""

from typing import Any, TypeAlias

JSON: TypeAlias = dict[str, Any]

GROUP = "eno.azure.io"
API_VERSION = f"{GROUP}/v1"
PREFIX = f"{GROUP}/"

FINALIZER = PREFIX + "cleanup"
OWNER = PREFIX + "owner"
FORCE_RESYNTHESIS = PREFIX + "force-resynthesis"
IGNORE_SIDE_EFFECTS = PREFIX + "ignore-side-effects"
SYMPHONY_DELETING = PREFIX + "symphony-deleting"
FORCE_DELETE = PREFIX + "forceDeleteWhenSymphonyGone"

INPUT_KEY = PREFIX + "input-key"
REVISION = PREFIX + "revision"
SYNTHESIZER_GENERATION = PREFIX + "synthesizer-generation"
COMPOSITION_GENERATION = PREFIX + "composition-generation"

READINESS = PREFIX + "readiness"
READINESS_GROUP = PREFIX + "readiness-group"
DELETION_GROUP = PREFIX + "deletion-group"
OVERRIDES = PREFIX + "overrides"
FAIL_OPEN = PREFIX + "fail-open"

MANAGED_BY = "app.kubernetes.io/managed-by"
COMPOSITION_NAME = PREFIX + "composition-name"
COMPOSITION_NAMESPACE = PREFIX + "composition-namespace"
SYNTHESIS_UUID = PREFIX + "synthesis-uuid"
SYNTHESIZER_NAME = PREFIX + "synthesizer-name"

CONFINED = "TRIMTAB_CONFINED"
"""A variable of the pod. If "true", output must stay in the Composition's namespace."""

FIELD_MANAGER = "eno"
