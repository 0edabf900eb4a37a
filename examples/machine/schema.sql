-- A machine publishes {"timestamp": "2013-12-02 21:15:00", "value": 73.97} every five minutes.
CREATE STREAM machine (timestamp TIMESTAMP EVENT TIME, value DOUBLE) WITH (topic = 'plant/machine/temperature');

-- A value that hovers at the limit fires this one again and again ...
CREATE ALERT hot ON machine WHEN value > 100 PUBLISH TO 'alerts/hot';

-- ... and this one once, until the machine has really cooled.
CREATE ALERT hot_until_cool ON machine WHEN value > 100 CLEAR WHEN value <= 95 PUBLISH TO 'alerts/hot_until_cool';
