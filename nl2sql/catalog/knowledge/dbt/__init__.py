"""Take descriptions, keys, accepted values and metrics from the manifest.json that dbt writes."""
