# This project exists for its manifest. After a change, run scripts/build_dbt_manifest.py.
name: ferries
profile: ferries
flags:
  send_anonymous_usage_stats: false
models:
  +materialized: table
