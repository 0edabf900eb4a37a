CREATE TABLE a (k BIGINT, x BIGINT, s TEXT);
INSERT INTO a VALUES (1, 10, 'p'), (1, 10, 'p'), (1, 20, 'q'), (2, 30, NULL), (3, NULL, 'q'), (NULL, 40, 'r'), (5, 5, 'p');
CREATE TABLE b (k BIGINT, y BIGINT, s TEXT);
INSERT INTO b VALUES (1, 10, 'p'), (2, 15, 'q'), (2, 35, 'q'), (4, 20, 'z'), (NULL, 30, NULL), (3, NULL, 'p'), (1, 10, 'p');
CREATE TABLE c (k BIGINT, z DOUBLE);
INSERT INTO c VALUES (1, 0.5), (2, 20.0), (4, 2.5), (6, NULL);
CREATE TABLE empty (k BIGINT, x BIGINT);
CREATE TABLE m (id BIGINT, dev TEXT, ts TIMESTAMPTZ, v DOUBLE);
INSERT INTO m VALUES (1, 'u', '2026-02-28 23:50:00', 4.0), (2, 'w', '2026-03-01 10:05:00', 7.5), (3, 'u', '2026-03-01 11:00:00', 6.0),
  (4, 'u', '2026-03-01 11:20:00', NULL), (5, 'w', '2026-03-01 11:30:00', 7.5), (6, 'u', '2026-03-01 12:00:00', 1.0),
  (7, 'w', '2026-03-01 12:10:00', 9.0), (8, NULL, '2026-03-02 00:00:00', 2.0), (9, 'w', NULL, 3.0);
CREATE TABLE p (dev TEXT, ts TIMESTAMPTZ, price BIGINT);
INSERT INTO p VALUES ('u', '2026-03-01 09:00:00', 1), ('u', '2026-03-01 11:20:00', 2), ('w', '2026-03-01 11:10:00', 3), ('w', '2026-03-01 12:05:00', 4), (NULL, '2026-03-01 08:00:00', 5);
CREATE TABLE backbone (src TEXT, dst TEXT, pkt BIGINT, bytes BIGINT, ts TIMESTAMPTZ);
INSERT INTO backbone VALUES ('a', 'b', 1, 3000000, '2026-03-01 11:00:10'), ('a', 'b', 2, 3000000, '2026-03-01 11:00:50'), ('a', 'c', 3, 100, '2026-03-01 11:01:00'), ('d', 'b', 4, 900, '2026-03-01 11:05:00');
CREATE TABLE customer (src TEXT, dst TEXT, pkt BIGINT, bytes BIGINT, ts TIMESTAMPTZ);
INSERT INTO customer VALUES ('a', 'b', 1, 3000000, '2026-03-01 11:00:00'), ('a', 'b', 1, 3000000, '2026-03-01 11:00:05'), ('d', 'b', 4, 900, '2026-03-01 11:03:00');
CREATE TABLE quotes (sym TEXT, price DOUBLE, ts TIMESTAMPTZ);
INSERT INTO quotes VALUES ('KPN', 7.0, '2026-03-01 10:00:00'), ('KPN', 6.5, '2026-03-01 10:30:00'), ('KPN', 5.5, '2026-03-01 11:15:00'),
  ('T-Mobile', 9.0, '2026-03-01 10:00:00'), ('T-Mobile', 9.0, '2026-03-01 10:30:00'), ('T-Mobile', 8.0, '2026-03-01 11:15:00');
CREATE TABLE rules (owner TEXT, sym TEXT, below DOUBLE);
INSERT INTO rules VALUES ('ann', 'KPN', 6.0), ('bob', 'KPN', 6.75), ('cy', 'T-Mobile', 1.0);
CREATE TABLE passes (segment BIGINT, cars BIGINT, ts TIMESTAMPTZ);
INSERT INTO passes VALUES (1, 10, '2026-03-01 10:10:00'), (2, 15, '2026-03-01 10:20:00'), (3, 99, '2026-03-01 11:20:00'), (1, 4, '2026-03-01 11:30:00');
CREATE TABLE roads (segment BIGINT, name TEXT);
INSERT INTO roads VALUES (1, 'A1'), (2, 'A1'), (3, 'A2');
CREATE VIEW falls AS SELECT a.ts AS t0, b.ts AS t1, b.price FROM quotes a JOIN quotes b ON b.sym = a.sym
  AND b.ts > a.ts AND b.ts < a.ts + INTERVAL '1' HOUR WHERE a.sym = 'KPN' AND b.price < 0.95 * a.price;
CREATE VIEW recent AS SELECT id, now() - ts AS age FROM m WHERE ts > now() - INTERVAL '1 hour';
