semantic_models:
  - name: crossings
    model: ref('crossings')
    defaults: {agg_time_dimension: sailed_on}
    entities:
      - {name: crossing, type: primary, expr: ref}
      - {name: boat, type: foreign, expr: vessel}
    dimensions:
      - {name: sailed_on, type: time, type_params: {time_granularity: day}}
      - {name: state, type: categorical}
      - {name: is_busy, type: categorical, expr: pax >= 25}
    measures:
      - {name: fares, agg: sum}
      - {name: passengers, agg: sum, expr: pax, create_metric: true}
      - {name: crossing_count, agg: sum, expr: 1}
      - {name: boats_used, agg: count_distinct, expr: vessel, create_metric: true}
      - {name: late_crossings, agg: sum_boolean, expr: was_late, create_metric: true}
      - {name: usual_load, agg: median, expr: pax, create_metric: true}
      - {name: fuel, agg: sum, expr: litres, create_metric: true}
      - name: last_load
        agg: sum
        expr: pax
        create_metric: true
        non_additive_dimension: {name: sailed_on, window_choice: max}
  - name: boats
    model: ref('dim_boats')
    entities:
      - {name: boat, type: primary, expr: hull}
    dimensions:
      - {name: hull_class, type: categorical, expr: cls}

metrics:
  - name: takings
    label: Ticket income
    type: simple
    type_params: {measure: fares}
  - name: sailings
    label: Sailings
    type: simple
    type_params: {measure: crossing_count}
    filter: "{{ Dimension('crossing__state') }} = 'sailed'"
  - name: crossings
    label: Crossings
    type: simple
    type_params: {measure: crossing_count}
  - name: busy_catamaran_takings
    label: Busy catamaran takings
    type: simple
    type_params:
      measure:
        name: fares
        filter: "{{ Dimension('boat__hull_class') }} = 'C' or {{ Entity('boat') }} = 9"
    filter: "{{ Dimension('crossing__is_busy') }}"
  - name: early_takings
    label: Early takings
    type: simple
    type_params: {measure: fares}
    filter: "{{ TimeDimension('metric_time', 'year') }} < '2025-02-01'"
  - name: fare_per_head
    label: Fare per head
    type: ratio
    type_params: {numerator: takings, denominator: passengers}
  - name: cancelled_share
    label: Cancelled share
    type: ratio
    type_params:
      numerator:
        name: crossings
        filter: "{{ Dimension('crossing__state') }} = 'cancelled'"
        alias: cancelled
      denominator: crossings
  - name: big_boat_takings
    label: Big boat takings
    type: simple
    type_params: {measure: fares}
    filter: "{{ Metric('passengers', group_by=['boat']) }} > 30"
  - name: takings_to_date
    label: Takings to date
    type: cumulative
    type_params: {measure: fares}
  - name: takings_after_tax
    label: Takings after tax
    type: derived
    type_params:
      expr: takings * 0.8
      metrics: [takings]
