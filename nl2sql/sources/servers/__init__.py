"""Query databases on a server. The query runs there, and only its result comes back."""
