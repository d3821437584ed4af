sources:
  - name: office
    schema: raw
    tables:
      - name: staff
        identifier: crew_list
        description: Everyone on the payroll.
        columns:
          - name: based_at
            data_tests:
              - relationships:
                  arguments: {to: "ref('ports')", field: code}

models:
  - name: ports
    description: Ports.
    columns:
      - name: code
        data_tests: [unique, not_null]
      - name: name
        description: The name of the port.
        data_tests: [unique]
  - name: dim_boats
    description: |
      The fleet, whether **owned** or
      [hired](https://example.com/charters).
    columns:
      - name: hull
        constraints: [{type: primary_key}]
      - name: cls
        description: Kind of hull.
        data_tests:
          - accepted_values:
              arguments: {values: [H, C, RORO]}
      - name: home
        constraints:
          - {type: foreign_key, to: "ref('ports')", to_columns: [code]}
      - name: beam
        description: The width, which is no longer loaded.
  - name: crossings
    columns:
      - name: pax
        description: Passengers aboard.
      - name: bound_for
        data_tests:
          - relationships:
              arguments: {to: "ref('ports')", field: code}
      - name: fares
        data_tests:
          - unique:
              config: {where: "state = 'sailed'"}
  - name: tickets
    constraints:
      - {type: primary_key, columns: [trip, seat]}
      - {type: foreign_key, columns: [trip], expression: "main.crossings (ref)"}
    columns:
      - name: seat
        data_tests:
          - accepted_values:
              arguments: {values: [1, 2], quote: false}
  - name: open_routes
    description: This is never built.
  - name: calendar
    time_spine: {standard_granularity_column: day}
    columns:
      - {name: day, granularity: day}
