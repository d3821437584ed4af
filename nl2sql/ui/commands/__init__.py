"""What the keys and the palette do. `table.py` lists them all."""
