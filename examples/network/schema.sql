-- Two taps report the packets that they see: one on the backbone, one on a customer's link.
-- The lateness lets the join in customer_share forget all but the last few minutes of each.
CREATE STREAM backbone (src TEXT, dst TEXT, pkt BIGINT, bytes BIGINT, ts TIMESTAMP EVENT TIME)
  WITH (topic = 'taps/backbone', lateness = '5 minutes');

CREATE STREAM customer (src TEXT, dst TEXT, pkt BIGINT, bytes BIGINT, ts TIMESTAMP EVENT TIME)
  WITH (topic = 'taps/customer', lateness = '5 minutes');

-- Minutes with over 5 MB on the backbone. A packet corrects its minute however late it comes, within the retention.
CREATE MATERIALIZED VIEW overloaded AS
  SELECT date_trunc('minute', ts) AS slot, sum(bytes) AS bytes
  FROM backbone GROUP BY slot HAVING sum(bytes) > 5000000
  WITH (retention = '30 days');

-- How many of the backbone's packets left the customer in the minute before, as a fraction.
CREATE MATERIALIZED VIEW customer_share AS
  SELECT avg(CASE WHEN EXISTS (
      SELECT 1 FROM customer c
      WHERE c.src = b.src AND c.dst = b.dst AND c.pkt = b.pkt AND c.ts BETWEEN b.ts - INTERVAL '1' MINUTE AND b.ts
    ) THEN 1.0 ELSE 0.0 END) AS share
  FROM backbone b;

-- Address pairs that carried more than 95% of all pairs did. It keeps a total for each pair.
CREATE MATERIALIZED VIEW busiest AS
  WITH flows AS (SELECT src, dst, sum(bytes) AS total FROM backbone GROUP BY src, dst)
  SELECT f.* FROM flows f
  WHERE (SELECT count(*) FROM flows g WHERE g.total < f.total) >= 0.95 * (SELECT count(*) FROM flows);
