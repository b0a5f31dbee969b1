"""`trimtab run`: controllers on this machine, against a cluster of the user's."""
