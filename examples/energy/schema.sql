-- Each meter sends its running total in watt-hours, as a 32-bit counter.
-- History that comes up to a day late corrects its quarter-hours. Anything later
-- is stored and synced, but only counted here, so a day of readings is all that is kept.
CREATE STREAM counters (
  meter TEXT      FROM TOPIC(2),
  ts    TIMESTAMP EVENT TIME,
  wh    BIGINT
) WITH (topic = 'meters/+/energy', lateness = '1 day');

-- The energy used between a reading and the one before.
CREATE VIEW steps AS
  SELECT meter, ts,
    -- A step lasts for a second or more, and is spread over at most the 24 quarter-hours of hop_bucket below.
    greatest(least(lag(ts) OVER earlier, ts - INTERVAL '1 second'), ts - INTERVAL '345 minutes') AS since,
    lag(wh) OVER earlier AS previous,
    CASE
      WHEN wh >= previous THEN wh - previous
      WHEN wh + 4294967296 - previous < 1000000 THEN wh + 4294967296 - previous -- it wrapped
      ELSE wh -- it was reset, and has counted up from zero
    END AS used
  FROM counters
  -- A meter that is starting up may say 0 and then go on as before. A real reset shows in the next reading.
  WHERE wh > 0
  WINDOW earlier AS (PARTITION BY meter ORDER BY ts)
  QUALIFY previous IS NOT NULL;

-- A step's energy is spread evenly over its time, so a gap fills the quarter-hours that it missed.
-- After a gap of over 5 hours 45 minutes all of it goes to that last stretch, and the total stays right.
CREATE MATERIALIZED VIEW energy AS
  SELECT meter, quarter,
    sum(used / 1000 * (epoch(least(ts, quarter + INTERVAL '15 minutes')) - epoch(greatest(since, quarter)))
      / (epoch(ts) - epoch(since))) AS kwh
  FROM (SELECT *, hop_bucket(INTERVAL '6 hours', INTERVAL '15 minutes', ts) AS quarter FROM steps)
  WHERE quarter < ts AND quarter + INTERVAL '15 minutes' > since
  GROUP BY meter, quarter
  WITH (retention = '90 days');
