"""How the rules read a query: its text, its names, its conditions and its grouping."""
