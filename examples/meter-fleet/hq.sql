-- Only the head office has these. It sends the views to the sites, and they send back partial states.
CREATE MATERIALIZED VIEW by_meter AS
  SELECT site, meter, arg_max(value, ts) AS kw, max(ts) AS seen
  FROM metrics WHERE metric = 'Power/kW'
  GROUP BY site, meter
  REFRESH WHEN INTERVAL '5 minutes' OR CHANGE(kw) > 10 PERCENT
  WITH (fleet = true);

-- The mean of all the fleet's readings, and not the mean of the sites' means.
CREATE MATERIALIZED VIEW voltage AS
  SELECT ts::DATE AS day, count(*) AS n, avg(value) AS mean, min(value) AS low
  FROM metrics WHERE metric = 'Voltage/L1'
  GROUP BY day
  REFRESH WHEN INTERVAL '5 minutes' OR CHANGE(low) > 2
  WITH (fleet = true, retention = '5 years');

CREATE MATERIALIZED VIEW demand AS SELECT sum(kw) AS kw FROM by_meter;

-- No site could know this by itself.
CREATE ALERT over_contract ON demand
  WHEN kw > 500 CLEAR WHEN kw < 450
  PUBLISH TO 'alerts/over-contract' RETAINED;
