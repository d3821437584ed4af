"""Import-linter checks the layers. This checks the files within them."""

from graphlib import TopologicalSorter

import grimp


def test_no_files_import_each_other_in_a_circle():
    """Imports for type checkers and imports inside functions count too."""
    graph = grimp.build_graph("nl2sql", cache_dir=None)
    imports = {name: graph.find_modules_directly_imported_by(name) for name in graph.modules}
    imports["nl2sql"] = set()  # It loads the public names on first use, and holds the version.
    assert len(list(TopologicalSorter(imports).static_order())) == len(graph.modules) > 100
