-- What the manual's examples read without declaring it.
CREATE STREAM readings (room TEXT FROM TOPIC(2), ts TIMESTAMP EVENT TIME, temp DOUBLE, hum DOUBLE, value DOUBLE, freezer TEXT)
  WITH (topic = 'sensors/+/env');
CREATE STREAM calibration (reference DOUBLE, raw DOUBLE, humidity DOUBLE) WITH (topic = 'calibration');
CREATE TABLE rooms (name TEXT PRIMARY KEY, floor BIGINT);
CREATE TABLE freezers (freezer TEXT PRIMARY KEY, site TEXT, max_temp DOUBLE, hold_minutes BIGINT);
CREATE MATERIALIZED VIEW hourly AS
  SELECT room, time_bucket(INTERVAL '1 hour', ts) AS hour, count(*) AS n, avg(temp) AS mean FROM readings GROUP BY room, hour;
CREATE MATERIALIZED VIEW per_room AS SELECT room, count(*) AS n, avg(temp) AS mean FROM readings GROUP BY room;
