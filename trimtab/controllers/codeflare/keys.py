"""The labels, annotations and finalizer of CodeFlare's API."""

WRAPPER = "appwrapper.mcad.ibm.com"
ITEM = "resourceName"
TREE = "tree"
DEFAULT_LEAF = "default"
INSTANCE_TYPES = "orderedinstance"
FINALIZER = "instascale.codeflare.dev/finalizer"
ADMITTED_AT = "trimtab/admitted-at"
