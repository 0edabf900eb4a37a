-- Zigbee2MQTT publishes each device's whole state to zigbee2mqtt/<friendly name>. A field that a device lacks is NULL.
-- The filter leaves out zigbee2mqtt/bridge/…, and each device's /set and /availability.
CREATE STREAM devices (
  device      TEXT      FROM TOPIC(2),
  ts          TIMESTAMP FROM ARRIVAL EVENT TIME,
  temperature DOUBLE,
  humidity    DOUBLE,
  contact     BOOLEAN,  -- true while the door or window is shut
  water_leak  BOOLEAN,
  power       DOUBLE,   -- W
  battery     DOUBLE,   -- percent
  linkquality BIGINT
) WITH (topic = 'zigbee2mqtt/+', retention = '90 days');

CREATE MATERIALIZED VIEW climate AS
  SELECT device, time_bucket(INTERVAL '1 hour', ts) AS hour,
         avg(temperature) AS temperature, max(humidity) AS humidity
  FROM devices WHERE temperature IS NOT NULL
  GROUP BY device, hour
  REFRESH WHEN INTERVAL '30 minutes' OR CHANGE(temperature) > 0.5
  WITH (retention = '2 years');

CREATE MATERIALIZED VIEW last_seen AS
  SELECT device, max(ts) AS seen, arg_max(battery, ts) AS battery, arg_max(linkquality, ts) AS linkquality
  FROM devices GROUP BY device
  REFRESH WHEN INTERVAL '1 hour';

CREATE ALERT leak ON devices PER device
  WHEN water_leak
  PUBLISH TO 'alerts/leak/{device}' RETAINED
  WITH (remind = '1 hour');

-- A shower is over within half an hour.
CREATE ALERT damp ON devices PER device
  WHEN humidity > 75 FOR INTERVAL '30 minutes' CLEAR WHEN humidity < 65
  PUBLISH TO 'alerts/damp/{device}' RETAINED;

-- The sensor says nothing while the door stays open, so a timer ends the wait.
CREATE ALERT left_open ON devices PER device
  WHEN NOT contact FOR INTERVAL '10 minutes'
  PUBLISH TO 'alerts/open/{device}' RETAINED;

CREATE ALERT low_battery ON devices PER device
  WHEN battery < 20 CLEAR WHEN battery > 50
  PUBLISH TO 'alerts/battery/{device}' RETAINED;

-- Some battery devices report only once a day.
CREATE ALERT gone_quiet ON devices PER device
  WHEN SILENT FOR INTERVAL '25 hours'
  PUBLISH TO 'alerts/quiet/{device}' RETAINED;
