-- A view keeps the columns and the settings of its definition.

CREATE TABLE t AS SELECT 1 AS a, 'x' AS b;
CREATE VIEW stored AS SELECT * FROM t;
CREATE TEMPORARY VIEW passing AS SELECT * FROM t;
CREATE VIEW listed (p, q, r, s) AS SELECT * FROM t one, t other;
CREATE OR REPLACE TABLE t AS SELECT true AS c, 'y' AS b, 2 AS a;

SELECT * FROM stored;
--: a | b
--> 2 | y

SELECT passing.* FROM passing;
--: a | b
--> 2 | y

SELECT * FROM listed;
--: p | q | r | s
--> 2 | y | 2 | y

CREATE OR REPLACE TABLE t AS SELECT 3 AS a;

SELECT * FROM stored;
--! INCOMPATIBLE_VIEW_SCHEMA_CHANGE `b`

CREATE TABLE times AS SELECT TIMESTAMP '2024-01-01 20:00:00Z' AS at, 'x' AS word;
CREATE VIEW in_utc AS SELECT at, hour(at) AS h, CAST(at AS STRING) AS shown FROM times;
CREATE VIEW strict AS SELECT CAST(word AS INT) AS n FROM times;
SET TIME ZONE 'Asia/Kolkata';
SET spark.sql.ansi.enabled = false;
CREATE VIEW in_india AS
SELECT at, hour(at) AS h, CAST(at AS STRING) AS shown, CAST(word AS INT) AS n FROM times;
CREATE TEMPORARY VIEW both_zones AS SELECT h, hour(at) AS here FROM in_utc;

SELECT h, shown, CAST(at AS STRING) FROM in_utc;
--> 20 | 2024-01-01 20:00:00 | 2024-01-02 01:30:00

SELECT * FROM strict;
--! CAST_INVALID_INPUT

SET TIME ZONE 'America/New_York';
SET spark.sql.ansi.enabled = true;

SELECT h, shown, n, hour(at), CAST(at AS STRING) FROM in_india;
--> 1 | 2024-01-02 01:30:00 | NULL | 15 | 2024-01-01 15:00:00

SELECT * FROM both_zones;
--> 20 | 1
