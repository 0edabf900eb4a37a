-- Every gateway has this stream. A Sparkplug group is a site, and a device is a meter.
CREATE STREAM metrics (
  site   TEXT      FROM '$.group_id',
  meter  TEXT      FROM '$.device',
  metric TEXT,
  ts     TIMESTAMP FROM '$.time' EVENT TIME,
  value  DOUBLE
) WITH (topic = 'spBv1.0/#', format = 'sparkplug', rebirth = true, retention = '90 days')
  WHERE meter IS NOT NULL;
