ferries:
  target: test
  outputs:
    test:
      type: duckdb
      path: ferries.duckdb
