-- Catalogs, schemas, volumes, views and settings.

CREATE CATALOG Pay COMMENT 'money';
CREATE CATALOG IF NOT EXISTS pay;
CREATE CATALOG pay;
--! CATALOG_ALREADY_EXISTS

SHOW CATALOGS;
--: catalog
--> main
--> pay

USE CATALOG pay;
CREATE SCHEMA bronze COMMENT 'raw';
CREATE DATABASE pay.silver;
SHOW SCHEMAS LIKE 'B*|none';
--: namespace
--> bronze

DESCRIBE SCHEMA bronze;
--> Catalog Name | pay
--> Namespace Name | bronze
--> Comment | raw
--> Owner | owner

USE bronz;
--! SCHEMA_NOT_FOUND bronze

USE bronze;
SELECT current_catalog(), current_schema();
--> pay | bronze

CREATE VOLUME landing;
SHOW VOLUMES;
--> bronze | landing

CREATE TABLE t AS SELECT 1 AS id;
CREATE VIEW v (n) COMMENT 'plus one' AS SELECT id + 1 FROM t;
CREATE TEMPORARY VIEW recent AS SELECT * FROM t;
SHOW TABLES;
--: namespace | tableName | isTemporary
--> bronze | t | false
--> bronze | v | false
-->  | recent | true

SHOW VIEWS IN pay.bronze LIKE 'v';
--> bronze | v | false

-- A view goes on reading what it read when it was made.
USE main.default;
CREATE TEMPORARY VIEW t AS SELECT 9 AS id;
SELECT n, id FROM pay.bronze.v, recent;
--> 2 | 1

DESCRIBE pay.bronze.v;
--> n | int | NULL

SHOW CREATE TABLE pay.bronze.v;
--> CREATE VIEW pay.bronze.v (\n  n)\nCOMMENT 'plus one'\nAS SELECT id + 1 FROM t

CREATE VIEW lasting AS SELECT * FROM recent;
--! INVALID_TEMP_OBJ_REFERENCE

CREATE OR REPLACE VIEW pay.bronze.v AS SELECT * FROM pay.bronze.v;
--! RECURSIVE_VIEW

CREATE TEMPORARY VIEW above AS SELECT * FROM recent;
CREATE OR REPLACE TEMPORARY VIEW recent AS SELECT * FROM above;
--! RECURSIVE_VIEW

CREATE TEMPORARY VIEW recent AS SELECT 1;
--! TEMP_TABLE_OR_VIEW_ALREADY_EXISTS

CREATE TEMPORARY VIEW w (a, b) AS SELECT 1;
--! CREATE_VIEW_COLUMN_ARITY_MISMATCH

CREATE VIEW w AS SELECT 1 AS a, 2 AS A;
--! COLUMN_ALREADY_EXISTS

DROP VIEW recent;
SELECT * FROM recent;
--! TABLE_OR_VIEW_NOT_FOUND

DROP VIEW pay.bronze.t;
--! WRONG_COMMAND_FOR_OBJECT_TYPE DROP TABLE

DROP SCHEMA pay.bronze;
--! SCHEMA_NOT_EMPTY CASCADE

DROP CATALOG pay CASCADE;
DROP TABLE IF EXISTS pay.bronze.t;
SHOW CATALOGS;
--> main

SET day = '2025-01-01';
--> day | '2025-01-01'

SET my.column=total;
SELECT ${day} AS ${my.column}, '${my.column}s' AS plural; -- ${ignored};
--: total | plural
--> 2025-01-01 | totals

SET TIME ZONE INTERVAL '5:30' HOUR TO MINUTE;
SELECT timestamp_seconds(0);
--> 1970-01-01 05:30:00

SET spark.sql.ansi.enabled = false;
SELECT 1 / 0;
--> NULL

RESET spark.sql.ansi.enabled;
SELECT 1 / 0;
--! DIVIDE_BY_ZERO

RESET day;
SET day;
--> day | <undefined>

SHOW FUNCTIONS LIKE 'coalesc*';
--> coalesce
