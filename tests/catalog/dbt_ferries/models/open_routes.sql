{{ config(materialized='ephemeral') }}
select distinct bound_for from {{ ref('crossings') }}
