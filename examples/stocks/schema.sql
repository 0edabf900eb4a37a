-- The lateness lets the joins on time forget quotes that no new one can pair with.
CREATE STREAM quotes (sym TEXT FROM TOPIC(2), price DOUBLE, ts TIMESTAMP EVENT TIME)
  WITH (topic = 'quotes/+', lateness = '10 minutes');

-- A message to rules/OWNER/SYMBOL sets a limit, and an empty one takes it away.
CREATE TABLE rules (owner TEXT FROM TOPIC(2), sym TEXT FROM TOPIC(3), below DOUBLE, PRIMARY KEY (owner, sym))
  WITH (topic = 'rules/+/+');

-- One limit, written into the query.
CREATE MATERIALIZED VIEW cheap AS
  SELECT ts, price FROM quotes WHERE sym = 'KPN' AND price < 6
  WITH (retention = '30 days');

-- Everyone's limits in one join. A new rule also matches earlier quotes, so those are held, for a day.
CREATE MATERIALIZED VIEW triggered AS
  SELECT r.owner, q.sym, q.price
  FROM rules r JOIN quotes q ON q.sym = r.sym AND q.price < r.below
  WHERE q.ts > now() - INTERVAL '1 day';

-- Pairs of moments, less than an hour apart, between which KPN lost over 5%.
CREATE MATERIALIZED VIEW falls AS
  SELECT a.ts AS t0, b.ts AS t1, b.price
  FROM quotes a JOIN quotes b ON b.sym = a.sym AND b.ts > a.ts AND b.ts < a.ts + INTERVAL '1' HOUR
  WHERE a.sym = 'KPN' AND b.price < 0.95 * a.price
  WITH (retention = '30 days', partition_by = 't1');

-- Those falls at both ends of which T-Mobile had the same price.
CREATE MATERIALIZED VIEW lone_falls AS
  SELECT f.t1, f.price
  FROM falls f JOIN quotes x ON x.ts = f.t0 JOIN quotes y ON y.ts = f.t1
  WHERE x.sym = 'T-Mobile' AND y.sym = x.sym AND y.price = x.price
  WITH (retention = '30 days');
