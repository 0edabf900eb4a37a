-- Each machine sends ten readings a second, a hundred to a block: see sensor/main.go.
CREATE STREAM vibration (
  machine  TEXT      FROM TOPIC(2),
  ts       TIMESTAMP EVENT TIME,
  velocity DOUBLE    -- RMS, in mm/s
) WITH (topic = 'vibration/+', retention = '7 days', sync = false);

-- The blocks' summaries bound this view, so it waits for as long as the machine runs steadily.
CREATE MATERIALIZED VIEW hourly AS
  SELECT machine, time_bucket(INTERVAL '1 hour', ts) AS hour, count(*) AS n, avg(velocity) AS mean, max(velocity) AS peak
  FROM vibration GROUP BY machine, hour
  REFRESH WHEN INTERVAL '1 hour' OR CHANGE(mean) > 10 PERCENT
  WITH (retention = '1 year');

-- The sensor is told this limit, and sends its block at once when a reading is over it.
CREATE ALERT shaking ON vibration PER machine
  WHEN velocity > 7.1 CLEAR WHEN velocity < 4.5
  PUBLISH TO 'alerts/shaking/{machine}' RETAINED;
