{{ config(alias='boats') }}
select * from (values (1, 'Tern', 'H', 'KIR'), (2, 'Skua', 'C', 'OBA')) as t(hull, name, cls, home)
