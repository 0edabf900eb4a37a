-- A limit and a hold time for each freezer, from a spreadsheet.

CREATE STREAM readings (freezer TEXT FROM TOPIC(2), ts TIMESTAMP EVENT TIME, temp DOUBLE)
  WITH (topic = 'freezers/+');

-- A door switch publishes the bare word open or closed.
CREATE STREAM doors (freezer TEXT FROM TOPIC(2), state TEXT FROM '$')
  WITH (topic = 'doors/+', format = 'text');

CREATE TABLE freezers (freezer TEXT PRIMARY KEY, site TEXT, max_temp DOUBLE, hold_minutes BIGINT)
  WITH (file = 'freezers.csv');

-- A freezer that cools again within the hold time raises nothing.
CREATE ALERT too_warm ON readings JOIN freezers USING (freezer) PER site, freezer
  WHEN temp > max_temp FOR to_minutes(hold_minutes)
  CLEAR WHEN temp <= max_temp - 2
  PUBLISH TO 'alerts/warm/{site}/{freezer}' RETAINED;

-- This also finds a freezer whose sensor has never reported.
CREATE ALERT no_readings ON readings PER freezer
  WHEN SILENT FOR INTERVAL '15 minutes' EXPECT (SELECT freezer FROM freezers)
  PUBLISH TO 'alerts/silent/{freezer}' RETAINED;

CREATE ALERT door_open ON doors PER freezer
  WHEN lower(state) = 'open' FOR INTERVAL '5 minutes'
  PUBLISH TO 'alerts/door/{freezer}' RETAINED;

-- The report: a row for each freezer and local day, published just after midnight.
CREATE MATERIALIZED VIEW daily AS
  SELECT site, freezer, (ts AT TIME ZONE 'Europe/Berlin')::DATE AS day,
         count(*) AS readings, min(temp) AS low, max(temp) AS high, max(temp) <= max_temp AS kept_cold
  FROM readings JOIN freezers USING (freezer)
  GROUP BY site, freezer, max_temp, day
  REFRESH WHEN AT '00:05' TIME ZONE 'Europe/Berlin'
  PUBLISH TO 'reports/{site}/{freezer}/{day}'
  WITH (retention = '2 years');
