-- A loop in each segment of road counts the cars that pass.
CREATE STREAM passes (segment BIGINT FROM TOPIC(2), cars BIGINT, ts TIMESTAMP EVENT TIME)
  WITH (topic = 'loops/+');

-- When a segment is given to another road, its past counts go with it.
CREATE TABLE roads (segment BIGINT FROM TOPIC(2) PRIMARY KEY, name TEXT)
  WITH (topic = 'segments/+');

-- The mean count on the A1, by the hour.
CREATE MATERIALIZED VIEW hourly AS
  SELECT date_trunc('hour', ts) AS slot, avg(cars) AS cars
  FROM passes WHERE segment IN (SELECT segment FROM roads WHERE name = 'A1')
  GROUP BY slot
  WITH (retention = '1 year');

-- The same over the last sixty minutes. Counts leave it as time passes, whether or not new ones come.
CREATE MATERIALIZED VIEW recent AS
  SELECT date_trunc('hour', ts) AS slot, avg(cars) AS cars
  FROM passes WHERE segment IN (SELECT segment FROM roads WHERE name = 'A1') AND ts > now() - INTERVAL '1' HOUR
  GROUP BY slot;
