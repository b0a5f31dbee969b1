"""From a reason to synthesize, through a slot, to a pod and its removal."""
