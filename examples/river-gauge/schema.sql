-- ChirpStack 4 uplinks. The device profile's codec gives {"distance": millimetres down to the water, "battery": volts}.
CREATE STREAM uplinks (
  gauge       TEXT      FROM '$.deviceInfo.deviceName',
  ts          TIMESTAMP FROM '$.time' EVENT TIME,
  distance_mm DOUBLE    FROM '$.object.distance',
  volts       DOUBLE    FROM '$.object.battery',
  rssi        BIGINT    FROM '$.rxInfo[0].rssi'
) WITH (topic = 'application/+/device/+/event/up', retention = '1 year')
  WHERE distance_mm > 0;  -- 0 is no echo, and would read as a flood

-- How high each sensor hangs over the river's bed, and the depth at which the river floods.
CREATE TABLE gauges (gauge TEXT PRIMARY KEY, height_m DOUBLE NOT NULL, flood_m DOUBLE NOT NULL)
  WITH (file = 'gauges.csv');

-- As each aggregate reads only the stream, the join keeps sums for each hour, and not every reading.
CREATE MATERIALIZED VIEW hourly AS
  SELECT gauge, time_bucket(INTERVAL '1 hour', ts) AS hour,
         round(height_m - avg(distance_mm) / 1000, 2) AS mean_m, round(height_m - min(distance_mm) / 1000, 2) AS peak_m
  FROM uplinks JOIN gauges USING (gauge)
  GROUP BY gauge, height_m, hour
  REFRESH WHEN INTERVAL '6 hours'
  WITH (retention = '5 years');

-- How far the water now stands above its lowest of the last hour.
CREATE MATERIALIZED VIEW rise AS
  SELECT gauge, (max(distance_mm) - arg_max(distance_mm, ts)) / 1000 AS rise_m
  FROM uplinks WHERE ts > now() - INTERVAL '1 hour'
  GROUP BY gauge
  WITH (sync = false);

-- sync = true also uploads the readings that led up to the flood.
CREATE ALERT flood ON uplinks JOIN gauges USING (gauge) PER gauge
  WHEN height_m - distance_mm / 1000 > flood_m
  CLEAR WHEN height_m - distance_mm / 1000 < flood_m - 0.2
  PUBLISH TO 'alerts/{gateway}/flood/{gauge}' RETAINED VIA local, cloud
  WITH (sync = true);

-- An alert on a view keeps it up to date, however flat the battery is.
CREATE ALERT rising_fast ON rise PER gauge
  WHEN rise_m > 0.3 CLEAR WHEN rise_m < 0.1
  PUBLISH TO 'alerts/{gateway}/rising/{gauge}' RETAINED VIA local, cloud;

CREATE ALERT no_readings ON uplinks PER gauge
  WHEN SILENT FOR INTERVAL '2 hours' EXPECT (SELECT gauge FROM gauges)
  PUBLISH TO 'alerts/{gateway}/silent/{gauge}' RETAINED VIA local, cloud;
