-- The answers were recorded from Apache Spark 4.1.2. Where its error has no class, the class is ours.

SET TIME ZONE 'America/New_York';

SELECT v, typeof(v) FROM (SELECT hour(TIMESTAMP '2024-07-01 12:00:00Z') AS v);
--> 8 | int

SELECT v, typeof(v) FROM (SELECT to_date(TIMESTAMP '2024-07-01 02:00:00Z') AS v);
--> 2024-06-30 | date

SELECT v, typeof(v) FROM (SELECT dayofweek(TIMESTAMP '2024-07-01 02:00:00Z') AS v);
--> 1 | int

SELECT v, typeof(v) FROM (SELECT unix_timestamp('2024-03-10 02:30:00') AS v);
--> 1710055800 | bigint

SELECT v, typeof(v) FROM (SELECT unix_timestamp('2024-11-03 01:30:00') AS v);
--> 1730611800 | bigint

SELECT v, typeof(v) FROM (SELECT TIMESTAMP '2024-03-09 12:00:00' + INTERVAL 1 DAY AS v);
--> 2024-03-10 12:00:00 | timestamp

SELECT v, typeof(v) FROM (SELECT TIMESTAMP '2024-03-09 12:00:00' + INTERVAL 24 HOURS AS v);
--> 2024-03-10 12:00:00 | timestamp

SELECT v, typeof(v) FROM (SELECT TIMESTAMP '2024-03-09 12:00:00' + INTERVAL 23 HOURS AS v);
--> 2024-03-10 12:00:00 | timestamp

SELECT v, typeof(v) FROM (SELECT timestampadd(HOUR, 24, TIMESTAMP '2024-03-09 12:00:00') AS v);
--> 2024-03-10 13:00:00 | timestamp

SELECT v, typeof(v) FROM (SELECT timestampadd(HOUR, 23, TIMESTAMP '2024-03-09 12:00:00') AS v);
--> 2024-03-10 12:00:00 | timestamp

SELECT v, typeof(v) FROM (SELECT timestampdiff(HOUR, TIMESTAMP '2024-03-09 12:00:00', TIMESTAMP '2024-03-10 12:00:00') AS v);
--> 24 | bigint

SELECT v, typeof(v) FROM (SELECT TIMESTAMP '2024-03-10 12:00:00' - TIMESTAMP '2024-03-09 12:00:00' AS v);
--> INTERVAL '1 00:00:00' DAY TO SECOND | interval day to second

SELECT v, typeof(v) FROM (SELECT unix_seconds(date_trunc('HOUR', TIMESTAMP '2024-11-03 06:30:00Z')) AS v);
--> 1730613600 | bigint

SELECT v, typeof(v) FROM (SELECT unix_seconds(date_trunc('MONTH', TIMESTAMP '2024-11-03 06:30:00Z')) AS v);
--> 1730433600 | bigint

SELECT date_format(TIMESTAMP '2024-07-01 12:00:00Z', 'HH VV z O OOOO X XXX xx Z ZZZZ');
--> 08 America/New_York EDT GMT-4 GMT-04:00 -04 -04:00 -0400 -0400 GMT-04:00

SELECT date_format(TIMESTAMP_NTZ '2024-03-10 02:30:00', 'HH:mm');
--> 03:30

SELECT from_unixtime(0);
--> 1969-12-31 19:00:00

SELECT to_json(struct(TIMESTAMP '2024-07-01 12:00:00Z', TIMESTAMP_NTZ '2024-07-01 12:00:00'));
--> {"col1":"2024-07-01T08:00:00.000-04:00","col2":"2024-07-01T12:00:00.000"}

SELECT v, typeof(v) FROM (SELECT months_between(TIMESTAMP '2024-03-10 12:00:00', TIMESTAMP '2024-01-01 00:00:00') AS v);
--> 2.30510753 | double

SELECT v, typeof(v) FROM (SELECT sequence(TIMESTAMP '2024-03-10 00:00:00', TIMESTAMP '2024-03-10 04:00:00', INTERVAL 1 HOUR) AS v);
--> [2024-03-10 00:00:00, 2024-03-10 01:00:00, 2024-03-10 03:00:00, 2024-03-10 04:00:00] | array<timestamp>

SELECT v, typeof(v) FROM (SELECT sequence(DATE '2024-03-09', DATE '2024-03-11') AS v);
--> [2024-03-09, 2024-03-10, 2024-03-11] | array<date>

SELECT v, typeof(v) FROM (SELECT unix_timestamp(TIMESTAMP_NTZ '2024-07-01 12:00:00') AS v);
--> 1719835200 | bigint
