"""One package for each command, with its settings, its work and its tables.

A package's `__init__` holds the settings and the public function, and imports no NumPy.
`cohort` holds the steps from files to a filtered study, which most commands share.
"""
