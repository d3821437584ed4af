select * from (values (1, 1, 12), (1, 2, 8), (3, 1, 12)) as t(trip, seat, paid)
