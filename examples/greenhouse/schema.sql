CREATE STREAM readings (
  room TEXT      FROM TOPIC(2),
  ts   TIMESTAMP EVENT TIME,
  temp DOUBLE,
  hum  DOUBLE
) WITH (topic = 'sensors/+/env');

CREATE MATERIALIZED VIEW hourly AS
  SELECT room, time_bucket(INTERVAL '1 hour', ts) AS hour, count(*) AS n, avg(temp) AS mean, max(temp) AS peak
  FROM readings GROUP BY room, hour
  REFRESH WHEN INTERVAL '30 minutes' OR CHANGE(mean) > 10 PERCENT;

CREATE ALERT overheat ON readings PER room
  WHEN temp > 30 CLEAR WHEN temp <= 28
  PUBLISH TO 'alerts/overheat/{room}';

CREATE ALERT muggy ON readings PER room
  WHEN hum > 85 FOR INTERVAL '15 minutes'
  PUBLISH TO 'alerts/muggy/{room}';

CREATE ALERT quiet ON readings PER room
  WHEN SILENT FOR INTERVAL '25 minutes'
  PUBLISH TO 'alerts/quiet/{room}';
