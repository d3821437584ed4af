select * from (values ('KIR', 'Kirkwall', 'north'), ('OBA', 'Oban', 'west')) as t(code, name, coast)
