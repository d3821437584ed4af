select * from (values
    (1, 1, 'KIR', date '2025-01-05', 'sailed', 40, 400, true),
    (2, 1, 'OBA', date '2025-02-10', 'cancelled', 0, 0, false),
    (3, 2, 'OBA', date '2025-02-11', 'sailed', 25, 300, false),
    (4, 2, 'KIR', date '2026-03-01', 'sailed', 10, 150, true)
) as t(ref, vessel, bound_for, sailed_on, state, pax, fares, was_late)
