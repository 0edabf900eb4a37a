-- A flat whose sensors each publish {"ts": 1489020690, "value": 19.21} to home/<room>/<metric>.
CREATE STREAM readings (
  room   TEXT      FROM TOPIC(2),
  metric TEXT      FROM TOPIC(3),
  ts     TIMESTAMP EVENT TIME,
  value  DOUBLE
) WITH (topic = 'home/+/+');

CREATE MATERIALIZED VIEW hourly AS
  SELECT room, metric, time_bucket(INTERVAL '1 hour', ts) AS hour,
         count(*) AS n, sum(value) AS total, avg(value) AS mean, min(value) AS low, max(value) AS high
  FROM readings
  GROUP BY room, metric, hour
  REFRESH WHEN INTERVAL '30 minutes' OR PENDING > 10000;

CREATE ALERT damp ON readings WHERE metric = 'Humidity' PER room
  WHEN value > 90
  CLEAR WHEN value <= 80
  PUBLISH TO 'alerts/damp/{room}';
