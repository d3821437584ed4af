"""Take a query and its question apart, in the ways that several rules need."""
