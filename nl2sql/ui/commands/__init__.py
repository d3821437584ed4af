"""These modules do what the keys and the palette ask for. `table.py` lists every command."""
