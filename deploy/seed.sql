-- A small lending library for compose.yaml, and a role that can only read it. For psql.
CREATE TABLE members (member_id int PRIMARY KEY, card text NOT NULL, branch text NOT NULL);
CREATE TABLE titles (title_id int PRIMARY KEY, title text NOT NULL, genre text NOT NULL);
CREATE TABLE loans (
    loan_id int PRIMARY KEY,
    member_id int NOT NULL REFERENCES members,
    title_id int NOT NULL REFERENCES titles,
    lent_on date NOT NULL,
    returned_on date
);
COMMENT ON COLUMN loans.returned_on IS 'NULL while the title is still out';

INSERT INTO members
SELECT n, 'Card ' || n, (ARRAY['Harbour', 'Old Town', 'Riverside'])[1 + n % 3]
FROM generate_series(1, 60) n;
INSERT INTO titles
SELECT n, 'Volume ' || n, (ARRAY['Crime', 'History', 'Poetry', 'Science'])[1 + n % 4]
FROM generate_series(1, 120) n;
INSERT INTO loans
SELECT n, 1 + n * n % 60, 1 + n * 7 % 113, current_date - 20 - n % 365,
    CASE WHEN n % 9 > 0 THEN current_date - n % 365 END
FROM generate_series(1, 900) n;
ANALYZE;

\getenv password READER_PASSWORD
CREATE ROLE reader LOGIN PASSWORD :'password';
GRANT SELECT ON ALL TABLES IN SCHEMA public TO reader;
