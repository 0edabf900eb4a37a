-- A limit and a hold time for each freezer, from a spreadsheet. Try it with:
--   crocoedge replay --config crocoedge.toml --input capture.jsonl --published alerts.jsonl

CREATE STREAM readings (freezer TEXT FROM TOPIC(2), ts TIMESTAMP EVENT TIME, temp DOUBLE)
  WITH (topic = 'freezers/+');

CREATE TABLE freezers (freezer TEXT PRIMARY KEY, site TEXT, max_temp DOUBLE, hold_minutes BIGINT)
  WITH (file = 'freezers.csv');

-- A door that is shut again within the hold time raises nothing.
CREATE ALERT too_warm ON readings JOIN freezers USING (freezer) PER site, freezer
  WHEN temp > max_temp FOR to_minutes(hold_minutes)
  CLEAR WHEN temp <= max_temp - 2
  PUBLISH TO 'alerts/warm/{site}/{freezer}' RETAINED;

-- This also finds a freezer whose sensor has never reported.
CREATE ALERT no_readings ON readings PER freezer
  WHEN SILENT FOR INTERVAL '15 minutes' EXPECT (SELECT freezer FROM freezers)
  PUBLISH TO 'alerts/silent/{freezer}' RETAINED;
