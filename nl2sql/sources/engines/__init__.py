"""Each folder here holds all that is particular to one database engine."""
