"""One package for each command, with its settings, its work and its tables.

A package's `__init__` holds its settings, and imports no NumPy. Its public function hands the
work to `frame.execute`.
`cohort` holds the steps from files to a filtered study, which most commands share.
"""
