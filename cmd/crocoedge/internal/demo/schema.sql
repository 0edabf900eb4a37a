CREATE STREAM readings (
  room TEXT      FROM TOPIC(2),
  ts   TIMESTAMP EVENT TIME,
  temp DOUBLE
) WITH (topic = 'sensors/+/env');

CREATE MATERIALIZED VIEW rooms AS
  SELECT room, count(*) AS n, avg(temp) AS mean, min(temp) AS low, max(temp) AS high
  FROM readings GROUP BY room
  REFRESH WHEN INTERVAL '20 seconds' OR CHANGE(mean) > 2 PERCENT;

CREATE MATERIALIZED VIEW trend AS
  SELECT room, time_bucket(INTERVAL '2 seconds', ts) AS moment, avg(temp) AS mean, max(temp) AS high
  FROM readings GROUP BY room, moment
  REFRESH WHEN INTERVAL '3 seconds';

CREATE ALERT overheat ON readings PER room
  WHEN temp > 30
  CLEAR WHEN temp <= 28
  PUBLISH TO 'alerts/overheat/{room}';

CREATE ALERT silent ON readings PER room
  WHEN SILENT FOR INTERVAL '1 minute'
  PUBLISH TO 'alerts/silent/{room}';
