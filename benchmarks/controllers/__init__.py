"""A module for each controller, whose `measure(shrink)` returns its report.

To add one, write `NAME.py` here, like `jobset.py`: it is found by its name. Describe the objects
in a `growth.Workload`, and return `growth(workload, sizes, shrink)`. `growth.trial` gives a fleet
at work, for measures of your own. `make bench ARGS="--shrink 10 NAME"` runs that module alone, at
a tenth of its sizes.
"""
