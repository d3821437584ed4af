"""Compile a query on the flat view into plain SQL on the real tables, with only the joins it needs.

`expand.py` lists the passes in their order.
"""
