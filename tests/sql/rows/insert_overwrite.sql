CREATE TABLE t (day DATE, n INT, city STRING) PARTITIONED BY (day, city);
INSERT INTO t PARTITION (day = '2024-01-01', city = 'a') VALUES (1);
INSERT INTO t PARTITION (day = DATE'2024-01-01', city) VALUES (2, 'b'), (3, NULL);
INSERT INTO t PARTITION (day = '2024-01-02') (city, n) VALUES ('a', 4);
INSERT INTO t PARTITION (city = 'b') BY NAME SELECT 5 AS n, DATE'2024-01-02' AS day;
INSERT INTO t PARTITION (n = 1) VALUES (NULL, 'a');
--! NON_PARTITION_COLUMN
INSERT INTO t PARTITION (city = 'a') (city, n) VALUES ('a', 1);
--! STATIC_PARTITION_COLUMN_IN_INSERT_COLUMN_LIST

-- The partitions with the given values are replaced.
INSERT OVERWRITE t PARTITION (day = '2024-01-02', city) VALUES (6, 'c');
INSERT OVERWRITE TABLE t PARTITION (city = '') VALUES (DATE'2024-01-01', 7);
SELECT * FROM t;
--> 2024-01-01 | 1 | a
--> 2024-01-01 | 2 | b
--> 2024-01-01 | 7 | NULL
--> 2024-01-02 | 6 | c

-- The partitions that receive rows are replaced.
SET spark.sql.sources.partitionOverwriteMode = dynamic;
INSERT OVERWRITE t VALUES (DATE'2024-01-01', 8, NULL), (DATE'2024-01-03', 9, 'a');
INSERT OVERWRITE t PARTITION (day = '2024-01-01') VALUES (10, 'a');
INSERT OVERWRITE t SELECT * FROM t WHERE false;
SELECT * FROM t;
--> 2024-01-01 | 10 | a
--> 2024-01-01 | 2 | b
--> 2024-01-01 | 8 | NULL
--> 2024-01-02 | 6 | c
--> 2024-01-03 | 9 | a
SET spark.sql.sources.partitionOverwriteMode = sometimes;
--! INVALID_CONF_VALUE
RESET spark.sql.sources.partitionOverwriteMode;

INSERT INTO t REPLACE WHERE n > 6 VALUES (NULL, 11, 'a'), (NULL, 6, 'a');
--! DELTA_REPLACE_WHERE_MISMATCH
INSERT INTO t REPLACE WHERE n > 6 VALUES (NULL, NULL, 'a');
--! DELTA_REPLACE_WHERE_MISMATCH
INSERT INTO t REPLACE WHERE t.n > 6 SELECT NULL, max(n) + 1, 'z' FROM t;
--> 4 | 1
SELECT n FROM t;
--> 2
--> 6
--> 11
INSERT OVERWRITE t SELECT * FROM t WHERE n = 2;

INSERT INTO t BY NAME SELECT 1 AS n, 'x' AS note;
--! INCOMPATIBLE_DATA_FOR_TABLE.EXTRA_COLUMNS
INSERT WITH SCHEMA EVOLUTION INTO t BY NAME SELECT 1 AS n, 'x' AS note;
INSERT WITH SCHEMA EVOLUTION INTO t SELECT NULL, 3, 'c', 'y', true AS flag;
SELECT n, note, flag FROM t;
--> 1 | x | NULL
--> 2 | NULL | NULL
--> 3 | y | true
