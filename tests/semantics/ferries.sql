CREATE TABLE ports (port_id INTEGER PRIMARY KEY, name TEXT, country TEXT);
CREATE TABLE boats (boat_id INTEGER PRIMARY KEY, name TEXT, seats INTEGER, built_on DATE);
CREATE TABLE sailors (
    sailor_id INTEGER PRIMARY KEY, first_name TEXT, last_name TEXT,
    mentor_id INTEGER REFERENCES sailors (sailor_id)
);
CREATE TABLE crossings (
    crossing_id INTEGER PRIMARY KEY, sailed_on DATE, docked_on DATE, fuel INTEGER,
    boat_id INTEGER REFERENCES boats (boat_id), sailor_id INTEGER REFERENCES sailors (sailor_id),
    origin_id INTEGER REFERENCES ports (port_id), destination_id INTEGER REFERENCES ports (port_id)
);
CREATE TABLE tickets (
    crossing_id INTEGER REFERENCES crossings (crossing_id), deck TEXT, people INTEGER, fare INTEGER
);
CREATE TABLE repairs (
    repair_id INTEGER PRIMARY KEY, boat_id INTEGER REFERENCES boats (boat_id), cost INTEGER,
    paid_on DATE
);
INSERT INTO ports VALUES (1, 'Kiel', 'Germany'), (2, 'Oslo', 'Norway');
INSERT INTO boats VALUES
    (1, 'Auk', 100, '2019-05-01'), (2, 'Gull', 40, '2023-05-01'), (3, 'Tern', 10, NULL);
INSERT INTO sailors VALUES (1, 'Ada', 'Berg', NULL);
INSERT INTO sailors VALUES (2, 'Jon', 'Dahl', 1), (3, 'Jon', 'Dahl', 1);
INSERT INTO crossings VALUES
    (1, '2023-01-10', '2023-01-11', 10, 1, 1, 1, 2),
    (2, '2023-04-10', '2023-04-13', 20, 1, 2, 2, 1),
    (3, '2024-01-10', NULL, 30, 2, 3, 1, 2),
    (4, '2024-02-10', '2024-02-12', 40, NULL, 3, 1, 2);
INSERT INTO tickets VALUES
    (1, 'upper', 1, 10), (1, 'upper', 1, 10), (1, 'lower', 2, 5), (2, 'lower', 1, 20),
    (3, 'upper', 3, 10), (4, 'lower', 3, 15);
INSERT INTO repairs VALUES
    (1, 1, 7, '2023-02-01'), (2, 1, 8, '2024-02-01'), (3, 3, 9, '2022-02-01');
