-- What to record, keep up to date and alert on. Try it:
--   mosquitto_pub -q 1 -t sensors/kitchen/env -m '{"temp": 31.0}'
--   sudo crocoedge query "SELECT * FROM hourly"
-- `crocoedge infer` writes a CREATE STREAM for your own devices.

CREATE STREAM readings (room TEXT FROM TOPIC(2), ts TIMESTAMP EVENT TIME, temp DOUBLE)
  WITH (topic = 'sensors/+/env');

CREATE MATERIALIZED VIEW hourly AS
  SELECT room, time_bucket(INTERVAL '1 hour', ts) AS hour, count(*) AS n, avg(temp) AS mean
  FROM readings GROUP BY room, hour
  REFRESH WHEN INTERVAL '30 minutes' OR CHANGE(mean) > 10 PERCENT
  WITH (retention = '30 days');

CREATE ALERT overheat ON readings PER room
  WHEN temp > 30 CLEAR WHEN temp <= 28
  PUBLISH TO 'alerts/overheat/{room}';
