-- The answers were recorded from Apache Spark 4.1.2. Where its error has no class, the class is ours.

SELECT try_cast('2024-1-2 3:4:5' AS TIMESTAMP);
--> 2024-01-02 03:04:05

SELECT try_cast('2024-01-02T03' AS TIMESTAMP);
--> 2024-01-02 03:00:00

SELECT try_cast('2024-01-02T' AS TIMESTAMP);
--> NULL

SELECT try_cast('2024-01-02 10:00+05:30' AS TIMESTAMP);
--> NULL

SELECT try_cast('2024-01-02T10:00Z' AS TIMESTAMP);
--> NULL

SELECT try_cast('2024-01-02 10:00:00.' AS TIMESTAMP);
--> 2024-01-02 10:00:00

SELECT try_cast('2024-01-02 10:00:00.123456789 +5:3' AS TIMESTAMP);
--> 2024-01-02 04:57:00.123456

SELECT try_cast('2024-01-02 10:00:00 Asia/Kolkata' AS TIMESTAMP);
--> 2024-01-02 04:30:00

SELECT try_cast('2024-07-02 10:00:00PST' AS TIMESTAMP);
--> 2024-07-02 17:00:00

SELECT try_cast('2024-07-02 10:00:00 UTC-0130' AS TIMESTAMP);
--> 2024-07-02 11:30:00

SELECT try_cast('2024-07-02 10:00:00+19:00' AS TIMESTAMP);
--> NULL

SELECT try_cast('2024-07-02 10:00:00 PM' AS TIMESTAMP);
--> NULL

SELECT try_cast('2024-07-02 10:00:00z' AS TIMESTAMP);
--> NULL

SELECT try_cast('2024-07-02t10:00:00' AS TIMESTAMP);
--> NULL

SELECT try_cast('2024-07-02 24:00:00' AS TIMESTAMP);
--> NULL

SELECT try_cast('2024-07-02 23:59:60' AS TIMESTAMP);
--> NULL

SELECT try_cast(' 2024-07-02 10:00:00 \n' AS TIMESTAMP);
--> 2024-07-02 10:00:00

SELECT try_cast('2024-07-02  10:00:00' AS TIMESTAMP);
--> NULL

SELECT try_cast('2024-07' AS TIMESTAMP);
--> 2024-07-01 00:00:00

SELECT try_cast('-0044-03-15 12:00:00' AS TIMESTAMP);
--> -0044-03-15 12:00:00

SELECT try_cast('+12345-01-01' AS TIMESTAMP);
--> +12345-01-01 00:00:00

SELECT try_cast('300000-01-01' AS TIMESTAMP);
--> NULL

SELECT try_cast('20240702' AS TIMESTAMP);
--> NULL

SELECT try_cast('2024-07-02 10:00:00+02:00' AS TIMESTAMP_NTZ);
--> 2024-07-02 10:00:00

SELECT try_cast('10:00:00' AS TIMESTAMP_NTZ);
--> NULL

SELECT try_cast('2024' AS DATE);
--> 2024-01-01

SELECT try_cast('2024-02-30' AS DATE);
--> NULL

SELECT try_cast('2024-2-3 junk' AS DATE);
--> 2024-02-03

SELECT try_cast('2024-02-03x' AS DATE);
--> NULL

SELECT try_cast('2024-02 ' AS DATE);
--> 2024-02-01

SELECT try_cast('24-02-03' AS DATE);
--> NULL

SELECT try_cast('2024/02/03' AS DATE);
--> NULL

SELECT try_cast('1234567-02-03' AS DATE);
--> +1234567-02-03

SELECT v, typeof(v) FROM (SELECT DATE 'epoch' AS v);
--> 1970-01-01 | date

SELECT DATE '2024-02-30';
--! INVALID_TYPED_LITERAL

SELECT v, typeof(v) FROM (SELECT TIMESTAMP_NTZ '2024-02-03 01:02:03.5' AS v);
--> 2024-02-03 01:02:03.5 | timestamp_ntz

SELECT try_to_timestamp('20240115103000123', 'yyyyMMddHHmmssSSS');
--> NULL

SELECT try_to_timestamp('20240115103000', 'yyyyMMddHHmmss');
--> 2024-01-15 10:30:00

SELECT try_to_timestamp('240115', 'yyMMdd');
--> 2024-01-15 00:00:00

SELECT try_to_timestamp('1/5/2024 3:04 pm', 'M/d/yyyy h:mm a');
--> 2024-01-05 15:04:00

SELECT try_to_timestamp('1/5/2024', 'MM/dd/yyyy');
--> NULL

SELECT try_to_timestamp('12:30 AM', 'hh:mm a');
--> 1970-01-01 00:30:00

SELECT try_to_timestamp('12:30', 'hh:mm');
--> 1970-01-01 00:30:00

SELECT try_to_timestamp('13:30 AM', 'HH:mm a');
--> NULL

SELECT try_to_timestamp('24:30', 'kk:mm');
--> 1970-01-01 00:30:00

SELECT try_to_timestamp('24:00', 'HH:mm');
--> NULL

SELECT try_to_timestamp('2024366', 'yyyyDDD');
--> 2024-12-31 00:00:00

SELECT try_to_timestamp('2023366', 'yyyyDDD');
--> NULL

SELECT try_to_timestamp('15 JANUARY 2024', 'd MMMM yyyy');
--> 2024-01-15 00:00:00

SELECT try_to_timestamp('15 January 2024', 'd MMM yyyy');
--> NULL

SELECT try_to_timestamp('2024-01-15', "yyyy-MM-dd['T'HH:mm[:ss]]");
--> 2024-01-15 00:00:00

SELECT try_to_timestamp('2024-01-15T10:20', "yyyy-MM-dd['T'HH:mm[:ss]]");
--> 2024-01-15 10:20:00

SELECT try_to_timestamp('2024-01-15 10:20:30', 'yyyy-MM-dd');
--> NULL

SELECT try_to_timestamp('2024-01-15 ', 'yyyy-MM-dd');
--> NULL

SELECT try_to_timestamp('10:20:30.5', 'HH:mm:ss.SSSSSS');
--> 1970-01-01 10:20:30.5

SELECT try_to_timestamp('10:20:30.1234', 'HH:mm:ss.SSS');
--> NULL

SELECT try_to_timestamp('10:20:30.123456789', 'HH:mm:ss.SSSSSSSSS');
--> 1970-01-01 10:20:30.123456

SELECT try_to_timestamp('10:00Z', 'HH:mmXXX');
--> 1970-01-01 10:00:00

SELECT try_to_timestamp('10:00Z', 'HH:mmZ');
--> NULL

SELECT try_to_timestamp('10:00+05', 'HH:mmX');
--> 1970-01-01 05:00:00

SELECT try_to_timestamp('10:00+0530', 'HH:mmX');
--> 1970-01-01 04:30:00

SELECT try_to_timestamp('10:00+05:30', 'HH:mmX');
--> NULL

SELECT try_to_timestamp('10:00+05:30', 'HH:mmZ');
--> NULL

SELECT try_to_timestamp('10:00-03:30', 'HH:mmZZZZZ');
--> 1970-01-01 13:30:00

SELECT try_to_timestamp('10:00 GMT+8', 'HH:mm O');
--> 1970-01-01 02:00:00

SELECT try_to_timestamp('2024-07-01 10:00 Europe/Paris', 'yyyy-MM-dd HH:mm VV');
--> 2024-07-01 08:00:00

SELECT try_to_timestamp('2024-07-01 10:00 PDT', 'yyyy-MM-dd HH:mm z');
--> 2024-07-01 17:00:00

SELECT try_to_timestamp('2024-07-01 10:00 EST', 'yyyy-MM-dd HH:mm z');
--> 2024-07-01 14:00:00

SELECT try_to_timestamp('2024-07-01 10:00 CST', 'yyyy-MM-dd HH:mm z');
--> 2024-07-01 15:00:00

SELECT try_to_timestamp('2024-07-01 10:00 CEST', 'yyyy-MM-dd HH:mm z');
--> 2024-07-01 08:00:00

SELECT try_to_timestamp('2024-07-01 10:00 JST', 'yyyy-MM-dd HH:mm z');
--> 2024-07-01 01:00:00

SELECT try_to_timestamp('2024-07-01 10:00 UTC', 'yyyy-MM-dd HH:mm z');
--> 2024-07-01 10:00:00

SELECT try_to_timestamp('2024-07-01 10:00 GMT+05:30', 'yyyy-MM-dd HH:mm z');
--> 2024-07-01 04:30:00

SELECT try_to_timestamp('2024-07-01 10:00 SGT', 'yyyy-MM-dd HH:mm z');
--> 2024-07-01 02:00:00

SELECT try_to_timestamp('2024-07-01 10:00 AEST', 'yyyy-MM-dd HH:mm z');
--> 2024-07-01 00:00:00

SELECT try_to_timestamp('2024-07-01 10:00 MST', 'yyyy-MM-dd HH:mm z');
--> 2024-07-01 16:00:00

SELECT try_to_timestamp('0044 BC', 'yyyy G');
--> -0043-01-01 00:00:00

SELECT try_to_timestamp('12345', 'yyyy');
--> NULL

SELECT try_to_timestamp('24', 'yyyy');
--> NULL

SELECT try_to_timestamp('24', 'y');
--> 0024-01-01 00:00:00

SELECT try_to_timestamp('02-29', 'MM-dd');
--> NULL

SELECT to_timestamp('Mon 2024', 'E yyyy');
--! INCONSISTENT_BEHAVIOR_CROSS_VERSION

SELECT to_timestamp('2024', 'YYYY');
--! INCONSISTENT_BEHAVIOR_CROSS_VERSION

SELECT to_timestamp('junk');
--! CAST_INVALID_INPUT

SELECT v, typeof(v) FROM (SELECT to_timestamp(1700000000) AS v);
--> 2023-11-14 22:13:20 | timestamp

SELECT v, typeof(v) FROM (SELECT to_timestamp(DATE '2024-01-01', 'yyyy') AS v);
--> 2024-01-01 00:00:00 | timestamp

SELECT v, typeof(v) FROM (SELECT to_date(20240115, 'yyyyMMdd') AS v);
--> 2024-01-15 | date

SELECT v, typeof(v) FROM (SELECT to_date('2024-01-15T23:00:00-05:00', "yyyy-MM-dd'T'HH:mm:ssXXX") AS v);
--> 2024-01-16 | date

SELECT v, typeof(v) FROM (SELECT to_date(TIMESTAMP '2024-01-15 23:00:00') AS v);
--> 2024-01-15 | date

SELECT v, typeof(v) FROM (SELECT to_date(NULL) AS v);
--> NULL | date

SELECT v, typeof(v) FROM (SELECT to_date('2024', NULL) AS v);
--> NULL | date

SELECT v, typeof(v) FROM (SELECT to_timestamp_ntz('2024-01-15 10:00 +01:00', 'yyyy-MM-dd HH:mm XXX') AS v);
--> 2024-01-15 10:00:00 | timestamp_ntz

SELECT v, typeof(v) FROM (SELECT to_timestamp_ntz('2024-01-15 10:00') AS v);
--> 2024-01-15 10:00:00 | timestamp_ntz

SELECT date_format(TIMESTAMP '2024-03-09 00:04:05.012345', 'G GGGG y yy yyy yyyyy M MM MMM MMMM L LLL d dd D DD DDD');
--> AD Anno Domini 2024 24 2024 02024 3 03 Mar March 3 Mar 9 09 69 69 069

SELECT date_format(TIMESTAMP '2024-03-09 00:04:05.012345', 'Q QQ QQQ QQQQ q E EEEE F a h hh K k H m s S SSSS SSSSSSSSS');
--> 1 01 Q1 1st quarter 1 Sat Saturday 2 AM 12 12 0 24 0 4 5 0 0123 012345000

SELECT date_format(TIMESTAMP '2024-03-09 13:04:05', 'VV z O OOOO X XXX x xx xxx Z ZZZZ ZZZZZ');
--> UTC UTC GMT GMT Z Z +00 +0000 +00:00 +0000 GMT Z

SELECT date_format(DATE '2024-03-09', "'o''clock' '' [yyyy]é");
--> o'clock ' 2024é

SELECT date_format(DATE '-0044-03-15', 'yyyy y yy');
--> -0044 -44 44

SELECT date_format(DATE '-0044-03-15', 'yyyy G');
--> 0045 BC

SELECT date_format(DATE '+12345-03-15', 'yyyy yyy');
--> +12345 12345

SELECT date_format(DATE '2024-03-09', 'YYYY');
--! INCONSISTENT_BEHAVIOR_CROSS_VERSION

SELECT date_format(DATE '2024-03-09', 'yyyy-MM-ddTHH');
--! INVALID_DATETIME_PATTERN

SELECT date_format(DATE '2024-03-09', 'ddd');
--! INCONSISTENT_BEHAVIOR_CROSS_VERSION

SELECT date_format(DATE '2024-03-09', 'MMMMM');
--! INCONSISTENT_BEHAVIOR_CROSS_VERSION

SELECT date_format(DATE '2024-03-09', 'aa');
--! INCONSISTENT_BEHAVIOR_CROSS_VERSION

SELECT '<' || string(date_format(DATE '2024-03-09', '')) || '>';
--> <>

SELECT v, typeof(v) FROM (SELECT unix_timestamp('2024-01-01 00:00:01') AS v);
--> 1704067201 | bigint

SELECT unix_timestamp('2024-01-01');
--! CANNOT_PARSE_TIMESTAMP

SELECT v, typeof(v) FROM (SELECT unix_timestamp(DATE '2024-01-01') AS v);
--> 1704067200 | bigint

SELECT v, typeof(v) FROM (SELECT unix_timestamp(TIMESTAMP '1969-12-31 23:59:59.5') AS v);
--> 0 | bigint

SELECT v, typeof(v) FROM (SELECT to_unix_timestamp('01/2024', 'MM/yyyy') AS v);
--> 1704067200 | bigint

SELECT from_unixtime(-1, 'yyyy HH');
--> 1969 23

SELECT from_unixtime('1700000000');
--> 2023-11-14 22:13:20

SELECT from_unixtime(1700000000123 / 1000);
--> 2023-11-14 22:13:20

SELECT v, typeof(v) FROM (SELECT unix_seconds(TIMESTAMP '1969-12-31 23:59:59.5') AS v);
--> -1 | bigint

SELECT v, typeof(v) FROM (SELECT unix_micros(TIMESTAMP '2024-01-01 00:00:00.000001') AS v);
--> 1704067200000001 | bigint

SELECT v, typeof(v) FROM (SELECT timestamp_seconds(-1.25D) AS v);
--> 1969-12-31 23:59:58.75 | timestamp

SELECT v, typeof(v) FROM (SELECT timestamp_seconds(double('NaN')) AS v);
--> NULL | timestamp

SELECT v, typeof(v) FROM (SELECT timestamp_micros(-1) AS v);
--> 1969-12-31 23:59:59.999999 | timestamp

SELECT v, typeof(v) FROM (SELECT date_from_unix_date(-1) AS v);
--> 1969-12-31 | date

SELECT v, typeof(v) FROM (SELECT year('2024-03-09 10:00:00') AS v);
--> 2024 | int

SELECT v, typeof(v) FROM (SELECT year(DATE '-0044-03-15') AS v);
--> -44 | int

SELECT v, typeof(v) FROM (SELECT quarter(TIMESTAMP '2024-12-31 23:00:00') AS v);
--> 4 | int

SELECT v, typeof(v) FROM (SELECT weekofyear('2021-01-03') AS v);
--> 53 | int

SELECT v, typeof(v) FROM (SELECT dayofweek('2024-06-08') AS v);
--> 7 | int

SELECT v, typeof(v) FROM (SELECT dayofweek(DATE '1900-01-07') AS v);
--> 1 | int

SELECT v, typeof(v) FROM (SELECT weekday('2024-06-09') AS v);
--> 6 | int

SELECT v, typeof(v) FROM (SELECT day(TIMESTAMP '1969-12-31 23:59:59') AS v);
--> 31 | int

SELECT v, typeof(v) FROM (SELECT hour(TIMESTAMP '1969-12-31 23:59:59') AS v);
--> 23 | int

SELECT v, typeof(v) FROM (SELECT hour(DATE '2024-01-01') AS v);
--> 0 | int

SELECT v, typeof(v) FROM (SELECT second('2024-01-01 01:02:03.9') AS v);
--> 3 | int

SELECT v, typeof(v) FROM (SELECT extract(SECOND FROM TIMESTAMP '2024-01-01 01:02:03.25') AS v);
--> 3.250000 | decimal(8,6)

SELECT v, typeof(v) FROM (SELECT extract(YEAROFWEEK FROM DATE '2021-01-03') AS v);
--> 2020 | int

SELECT v, typeof(v) FROM (SELECT extract(DOW_ISO FROM DATE '2021-01-03') AS v);
--> 7 | int

SELECT v, typeof(v) FROM (SELECT date_part('mins', '2024-01-01 01:02:03') AS v);
--> 2 | int

SELECT extract(EPOCH FROM DATE '2021-01-03');
--! INVALID_EXTRACT_FIELD

SELECT v, typeof(v) FROM (SELECT extract(HOUR FROM INTERVAL '-3 04:05:06.7' DAY TO SECOND) AS v);
--> -4 | tinyint

SELECT v, typeof(v) FROM (SELECT extract(SECOND FROM INTERVAL '3 04:05:06.7' DAY TO SECOND) AS v);
--> 6.700000 | decimal(8,6)

SELECT extract(DAY FROM INTERVAL 50 HOURS);
--! INVALID_EXTRACT_FIELD

SELECT v, typeof(v) FROM (SELECT extract(HOUR FROM INTERVAL 50 HOURS) AS v);
--> 2 | tinyint

SELECT v, typeof(v) FROM (SELECT extract(MONTH FROM INTERVAL '2-11' YEAR TO MONTH) AS v);
--> 11 | tinyint

SELECT v, typeof(v) FROM (SELECT extract(YEAR FROM INTERVAL '2-11' YEAR TO MONTH) AS v);
--> 2 | int

SELECT v, typeof(v) FROM (SELECT date_trunc('week', TIMESTAMP '2024-01-07 10:00:00') AS v);
--> 2024-01-01 00:00:00 | timestamp

SELECT v, typeof(v) FROM (SELECT date_trunc('QUARTER', '2024-06-30 10:00:00') AS v);
--> 2024-04-01 00:00:00 | timestamp

SELECT v, typeof(v) FROM (SELECT date_trunc('millisecond', TIMESTAMP '1969-12-31 23:59:59.123456') AS v);
--> 1969-12-31 23:59:59.123 | timestamp

SELECT v, typeof(v) FROM (SELECT date_trunc('dd', TIMESTAMP_NTZ '2024-01-07 10:00:00') AS v);
--> 2024-01-07 00:00:00 | timestamp

SELECT v, typeof(v) FROM (SELECT date_trunc('decade', TIMESTAMP '2024-01-07 10:00:00') AS v);
--> NULL | timestamp

SELECT v, typeof(v) FROM (SELECT trunc('2024-08-15', 'yy') AS v);
--> 2024-01-01 | date

SELECT v, typeof(v) FROM (SELECT next_day('2024-06-03', 'mo') AS v);
--> 2024-06-10 | date

SELECT next_day('2024-06-03', 'xx');
--! ILLEGAL_DAY_OF_WEEK

SELECT v, typeof(v) FROM (SELECT last_day('1900-02-01') AS v);
--> 1900-02-28 | date

SELECT v, typeof(v) FROM (SELECT date_add('2024-02-28', 2) AS v);
--> 2024-03-01 | date

SELECT v, typeof(v) FROM (SELECT date_add('2024-02-28', '2') AS v);
--> 2024-03-01 | date

SELECT date_add('2024-02-28', 2L);
--! DATATYPE_MISMATCH

SELECT v, typeof(v) FROM (SELECT date_sub(TIMESTAMP '2024-03-01 10:00:00', 1Y) AS v);
--> 2024-02-29 | date

SELECT v, typeof(v) FROM (SELECT datediff('2024-03-01', '2023-03-01') AS v);
--> 366 | int

SELECT v, typeof(v) FROM (SELECT add_months('2024-03-31', -13) AS v);
--> 2023-02-28 | date

SELECT v, typeof(v) FROM (SELECT months_between('2024-03-15 12:00:00', '2023-01-20') AS v);
--> 13.85483871 | double

SELECT v, typeof(v) FROM (SELECT months_between('2023-01-20', '2024-03-15 12:00:00', false) AS v);
--> -13.85483870967742 | double

SELECT v, typeof(v) FROM (SELECT timestampadd(MONTH, 1, TIMESTAMP '2024-01-31 10:00:00') AS v);
--> 2024-02-29 10:00:00 | timestamp

SELECT v, typeof(v) FROM (SELECT timestampadd(WEEK, -2, DATE '2024-01-31') AS v);
--> 2024-01-17 00:00:00 | timestamp

SELECT v, typeof(v) FROM (SELECT timestampadd(MILLISECOND, 1, TIMESTAMP_NTZ '2024-01-31 10:00:00') AS v);
--> 2024-01-31 10:00:00.001 | timestamp_ntz

SELECT timestampadd(YEAR, 1000000, TIMESTAMP '2024-01-31 10:00:00');
--! DATETIME_OVERFLOW

SELECT v, typeof(v) FROM (SELECT timestampdiff(MONTH, TIMESTAMP '2024-01-15 10:00:00', TIMESTAMP '2024-03-15 09:59:59') AS v);
--> 1 | bigint

SELECT v, typeof(v) FROM (SELECT timestampdiff(YEAR, TIMESTAMP '2024-02-29 10:00:00', TIMESTAMP '2020-02-29 10:00:01') AS v);
--> -3 | bigint

SELECT v, typeof(v) FROM (SELECT timestampdiff(SECOND, '2024-01-01 00:00:01.5', '2024-01-01') AS v);
--> -1 | bigint

SELECT v, typeof(v) FROM (SELECT timestampdiff(WEEK, DATE '2024-01-01', DATE '2024-01-15') AS v);
--> 2 | bigint

SELECT v, typeof(v) FROM (SELECT DATE '2024-01-31' + INTERVAL 1 MONTH AS v);
--> 2024-02-29 | date

SELECT v, typeof(v) FROM (SELECT INTERVAL 1 YEAR + DATE '2024-02-29' AS v);
--> 2025-02-28 | date

SELECT v, typeof(v) FROM (SELECT DATE '2024-01-31' - INTERVAL 2 WEEKS AS v);
--> 2024-01-17 | date

SELECT v, typeof(v) FROM (SELECT DATE '2024-01-31' - 31 AS v);
--> 2023-12-31 | date

SELECT v, typeof(v) FROM (SELECT 1 + DATE '2024-01-31' AS v);
--> 2024-02-01 | date

SELECT DATE '2024-01-31' + 1L;
--! DATATYPE_MISMATCH

SELECT v, typeof(v) FROM (SELECT DATE '2024-01-31' + NULL AS v);
--> NULL | timestamp

SELECT v, typeof(v) FROM (SELECT DATE '2024-01-31' - NULL AS v);
--> NULL | interval day

SELECT v, typeof(v) FROM (SELECT DATE '2024-01-31' - '2024-01-01' AS v);
--> INTERVAL '30' DAY | interval day

SELECT DATE '2024-01-31' + '1';
--! DATATYPE_MISMATCH

SELECT v, typeof(v) FROM (SELECT TIMESTAMP '2024-01-31 10:00:00' - DATE '2024-01-01' AS v);
--> INTERVAL '30 10:00:00' DAY TO SECOND | interval day to second

SELECT v, typeof(v) FROM (SELECT TIMESTAMP '2024-01-31 10:00:00' - '2024-01-31 10:00:00.5' AS v);
--> INTERVAL '-0 00:00:00.5' DAY TO SECOND | interval day to second

SELECT TIMESTAMP '2024-01-31 10:00:00' + 1;
--! DATATYPE_MISMATCH

SELECT v, typeof(v) FROM (SELECT TIMESTAMP '2024-01-31 10:00:00' + NULL AS v);
--> NULL | timestamp

SELECT v, typeof(v) FROM (SELECT TIMESTAMP '2024-01-31 10:00:00' - NULL AS v);
--> NULL | interval day to second

SELECT v, typeof(v) FROM (SELECT TIMESTAMP_NTZ '2024-01-31 10:00:00' - INTERVAL '1-1' YEAR TO MONTH AS v);
--> 2022-12-31 10:00:00 | timestamp_ntz

SELECT '2024-01-31' + INTERVAL 1 DAY;
--> 2024-02-01 00:00:00

SELECT '2024-01-31' - INTERVAL 1 MONTH;
--! DATATYPE_MISMATCH

SELECT v, typeof(v) FROM (SELECT NULL + INTERVAL 1 DAY AS v);
--> NULL | interval day

SELECT v, typeof(v) FROM (SELECT INTERVAL 1 DAY + INTERVAL 90 MINUTES AS v);
--> INTERVAL '1 01:30' DAY TO MINUTE | interval day to minute

SELECT v, typeof(v) FROM (SELECT INTERVAL 1 YEAR - INTERVAL 13 MONTHS AS v);
--> INTERVAL '-0-1' YEAR TO MONTH | interval year to month

SELECT INTERVAL 1 YEAR + INTERVAL 1 DAY;
--! DATATYPE_MISMATCH

SELECT v, typeof(v) FROM (SELECT INTERVAL 1 DAY * 1.5 AS v);
--> INTERVAL '1 12:00:00' DAY TO SECOND | interval day to second

SELECT v, typeof(v) FROM (SELECT 3 * INTERVAL 1 MONTH AS v);
--> INTERVAL '0-3' YEAR TO MONTH | interval year to month

SELECT v, typeof(v) FROM (SELECT INTERVAL 1 MONTH * 0.5D AS v);
--> INTERVAL '0-1' YEAR TO MONTH | interval year to month

SELECT v, typeof(v) FROM (SELECT INTERVAL 1 SECOND / 3 AS v);
--> INTERVAL '0 00:00:00.333333' DAY TO SECOND | interval day to second

SELECT INTERVAL 1 DAY / 0;
--! INTERVAL_DIVIDED_BY_ZERO

SELECT v, typeof(v) FROM (SELECT try_divide(INTERVAL 1 DAY, 0) AS v);
--> NULL | interval day to second

SELECT v, typeof(v) FROM (SELECT try_add(INTERVAL '178956970-7' YEAR TO MONTH, INTERVAL 1 MONTH) AS v);
--> NULL | interval year to month

SELECT INTERVAL '178956970-7' YEAR TO MONTH + INTERVAL 1 MONTH;
--! INTERVAL_ARITHMETIC_OVERFLOW

SELECT v, typeof(v) FROM (SELECT INTERVAL 1 DAY div INTERVAL 5 HOURS AS v);
--> 4 | bigint

SELECT v, typeof(v) FROM (SELECT -INTERVAL 5 MINUTES AS v);
--> INTERVAL '-05' MINUTE | interval minute

SELECT v, typeof(v) FROM (SELECT abs(INTERVAL -1.25 SECONDS) AS v);
--> INTERVAL '01.25' SECOND | interval second

SELECT v, typeof(v) FROM (SELECT INTERVAL '100:05' HOUR TO MINUTE AS v);
--> INTERVAL '100:05' HOUR TO MINUTE | interval hour to minute

SELECT v, typeof(v) FROM (SELECT INTERVAL '5:06.5' MINUTE TO SECOND AS v);
--> INTERVAL '05:06.5' MINUTE TO SECOND | interval minute to second

SELECT INTERVAL '1 24' DAY TO HOUR;
--! INVALID_INTERVAL_FORMAT

SELECT v, typeof(v) FROM (SELECT INTERVAL '1 day 2 milliseconds' AS v);
--> INTERVAL '1 00:00:00.002' DAY TO SECOND | interval day to second

SELECT v, typeof(v) FROM (SELECT CAST('1 02:03:04' AS INTERVAL DAY TO SECOND) AS v);
--> INTERVAL '1 02:03:04' DAY TO SECOND | interval day to second

SELECT v, typeof(v) FROM (SELECT CAST("INTERVAL -'1-2' YEAR TO MONTH" AS INTERVAL YEAR TO MONTH) AS v);
--> INTERVAL '-1-2' YEAR TO MONTH | interval year to month

SELECT v, typeof(v) FROM (SELECT make_dt_interval(1, 2, 3, 4.5) AS v);
--> INTERVAL '1 02:03:04.5' DAY TO SECOND | interval day to second

SELECT v, typeof(v) FROM (SELECT make_ym_interval(1, -14) AS v);
--> INTERVAL '-0-2' YEAR TO MONTH | interval year to month

SELECT v, typeof(v) FROM (SELECT make_timestamp(2024, 12, 31, 23, 59, 60) AS v);
--> 2025-01-01 00:00:00 | timestamp

SELECT make_timestamp(2024, 12, 31, 23, 59, 60.5);
--! INVALID_FRACTION_OF_SECOND

SELECT v, typeof(v) FROM (SELECT make_timestamp(2024, 7, 1, 12, 0, 0, 'CET') AS v);
--> 2024-07-01 10:00:00 | timestamp

SELECT make_timestamp(2024, 7, 1, 25, 0, 0);
--! DATETIME_FIELD_OUT_OF_BOUNDS

SELECT v, typeof(v) FROM (SELECT try_make_timestamp(2024, 13, 1, 0, 0, 0) AS v);
--> NULL | timestamp

SELECT v, typeof(v) FROM (SELECT make_timestamp_ntz(2024, 7, 1, 1, 2, 3) AS v);
--> 2024-07-01 01:02:03 | timestamp_ntz

SELECT v, typeof(v) FROM (SELECT make_date('2024', 1, 2) AS v);
--> 2024-01-02 | date

SELECT v, typeof(v) FROM (SELECT from_utc_timestamp('1850-01-01', 'America/New_York') AS v);
--> 1849-12-31 19:03:58 | timestamp

SELECT v, typeof(v) FROM (SELECT from_utc_timestamp('2090-07-01', 'Europe/London') AS v);
--> 2090-07-01 01:00:00 | timestamp

SELECT v, typeof(v) FROM (SELECT from_utc_timestamp('9000-07-01', 'Australia/Sydney') AS v);
--> 9000-07-01 10:00:00 | timestamp

SELECT v, typeof(v) FROM (SELECT from_utc_timestamp('2024-07-01', 'IST') AS v);
--> 2024-07-01 05:30:00 | timestamp

SELECT v, typeof(v) FROM (SELECT from_utc_timestamp('2024-07-01', 'GMT+1') AS v);
--> 2024-07-01 01:00:00 | timestamp

SELECT from_utc_timestamp('2024-07-01', 'Mars/Olympus');
--! INVALID_TIMEZONE

SELECT from_utc_timestamp('2024-07-01', 'Asia');
--! INVALID_TIMEZONE

SELECT v, typeof(v) FROM (SELECT to_utc_timestamp('2011-12-30 12:00:00', 'Pacific/Apia') AS v);
--> 2011-12-30 22:00:00 | timestamp

SELECT v, typeof(v) FROM (SELECT convert_timezone('Europe/Brussels', 'America/Los_Angeles', TIMESTAMP_NTZ '2021-12-06 00:00:00') AS v);
--> 2021-12-05 15:00:00 | timestamp_ntz

SELECT v, typeof(v) FROM (SELECT convert_timezone('Asia/Tokyo', '2021-12-06 00:00:00') AS v);
--> 2021-12-06 09:00:00 | timestamp_ntz

SELECT current_timezone();
--> UTC

SELECT current_date() = date(current_timestamp());
--> true

SELECT v, typeof(v) FROM (SELECT sequence(DATE '2024-01-31', DATE '2024-05-01', INTERVAL 1 MONTH) AS v);
--> [2024-01-31, 2024-02-29, 2024-03-31, 2024-04-30] | array<date>

SELECT v, typeof(v) FROM (SELECT sequence(DATE '2024-01-03', DATE '2024-01-01') AS v);
--> [2024-01-03, 2024-01-02, 2024-01-01] | array<date>

SELECT sequence(DATE '2024-01-01', DATE '2024-01-03', INTERVAL 12 HOURS);
--! INVALID_PARAMETER_VALUE

SELECT v, typeof(v) FROM (SELECT sequence(TIMESTAMP '2024-01-01 00:00:00', TIMESTAMP '2024-01-01 01:00:00', INTERVAL 25 MINUTES) AS v);
--> [2024-01-01 00:00:00, 2024-01-01 00:25:00, 2024-01-01 00:50:00] | array<timestamp>

SELECT v, typeof(v) FROM (SELECT to_date('2024-01-15', 'yyyy-M-d') AS v);
--> 2024-01-15 | date

SELECT v, typeof(v) FROM (SELECT to_timestamp('15/01/2024 10:00:00', 'dd/MM/yyyy HH:mm:ss') AS v);
--> 2024-01-15 10:00:00 | timestamp

SELECT v, typeof(v) FROM (SELECT to_timestamp('2024-01-15T10:00:00Z', "yyyy-MM-dd'T'HH:mm:ss'Z'") AS v);
--> 2024-01-15 10:00:00 | timestamp

SELECT v, typeof(v) FROM (SELECT to_timestamp('20240115103000.123', 'yyyyMMddHHmmss.SSS') AS v);
--> 2024-01-15 10:30:00.123 | timestamp

SELECT to_timestamp('1700000000');
--! CAST_INVALID_INPUT

SELECT v, typeof(v) FROM (SELECT to_timestamp(1700000000.5) AS v);
--> 2023-11-14 22:13:20.5 | timestamp

SELECT to_date(20240115);
--! CAST_INVALID_INPUT

SELECT v, typeof(v) FROM (SELECT to_timestamp(NULL) AS v);
--> NULL | timestamp

SELECT date_format('junk', 'yyyy');
--! CAST_INVALID_INPUT

SELECT date_format(1, 'yyyy');
--! DATATYPE_MISMATCH

SELECT v, typeof(v) FROM (SELECT year(NULL) AS v);
--> NULL | int

SELECT year(2024);
--! DATATYPE_MISMATCH

SELECT v, typeof(v) FROM (SELECT hour(NULL) AS v);
--> NULL | int

SELECT v, typeof(v) FROM (SELECT datediff(NULL, '2024-01-01') AS v);
--> NULL | int

SELECT v, typeof(v) FROM (SELECT date_add(DATE '2024-01-01', NULL) AS v);
--> NULL | date

SELECT date_add(DATE '2024-01-01', 1.0);
--! DATATYPE_MISMATCH

SELECT v, typeof(v) FROM (SELECT add_months(DATE '2024-01-01', 1L) AS v);
--> 2024-02-01 | date

SELECT v, typeof(v) FROM (SELECT unix_timestamp(NULL) AS v);
--> NULL | bigint

SELECT unix_millis('2024-01-01');
--! DATATYPE_MISMATCH

SELECT unix_millis(DATE '2024-01-01');
--! DATATYPE_MISMATCH

SELECT timestamp_millis('1');
--! DATATYPE_MISMATCH

SELECT timestamp_millis(1.5);
--! DATATYPE_MISMATCH

SELECT timestamp_seconds('1.5');
--! DATATYPE_MISMATCH

SELECT v, typeof(v) FROM (SELECT from_utc_timestamp(TIMESTAMP_NTZ '2024-01-01 00:00:00', '+01:00') AS v);
--> 2024-01-01 01:00:00 | timestamp

SELECT v, typeof(v) FROM (SELECT TIMESTAMP '2024-01-02 00:00:00' - TIMESTAMP_NTZ '2024-01-01 00:00:00' AS v);
--> INTERVAL '1 00:00:00' DAY TO SECOND | interval day to second

SELECT v, typeof(v) FROM (SELECT TIMESTAMP_NTZ '2024-01-02 00:00:00' - DATE '2024-01-01' AS v);
--> INTERVAL '1 00:00:00' DAY TO SECOND | interval day to second

SELECT v, typeof(v) FROM (SELECT '2024-01-05' - DATE '2024-01-01' AS v);
--> INTERVAL '4' DAY | interval day

SELECT v, typeof(v) FROM (SELECT NULL - DATE '2024-01-01' AS v);
--> NULL | interval day

SELECT INTERVAL 1 DAY + '2024-01-01';
--> 2024-01-02 00:00:00

SELECT INTERVAL 1 DAY - DATE '2024-01-01';
--! DATATYPE_MISMATCH

SELECT v, typeof(v) FROM (SELECT INTERVAL 1 DAY * '2' AS v);
--> INTERVAL '2 00:00:00' DAY TO SECOND | interval day to second

SELECT v, typeof(v) FROM (SELECT INTERVAL 1 DAY * NULL AS v);
--> NULL | interval day to second

SELECT INTERVAL 1 DAY / INTERVAL 1 HOUR;
--! DATATYPE_MISMATCH

SELECT v, typeof(v) FROM (SELECT INTERVAL 1 DAY - NULL AS v);
--> NULL | interval day

SELECT DATE '2024-01-01' + DATE '2024-01-01';
--! DATATYPE_MISMATCH

SELECT v, typeof(v) FROM (SELECT try_add(DATE '2024-01-01', 1) AS v);
--> 2024-01-02 | date

SELECT v, typeof(v) FROM (SELECT try_subtract(TIMESTAMP '2024-01-01 00:00:00', INTERVAL 1 MONTH) AS v);
--> 2023-12-01 00:00:00 | timestamp

SELECT v, typeof(v) FROM (SELECT extract(YEAR FROM '2024-05-06') AS v);
--> 2024 | int

SELECT v, typeof(v) FROM (SELECT extract(MINUTE FROM DATE '2024-05-06') AS v);
--> 0 | int

SELECT v, typeof(v) FROM (SELECT extract(YEAR FROM NULL) AS v);
--> NULL | int

SELECT v, typeof(v) FROM (SELECT sequence(DATE '2024-01-01', DATE '2024-01-06', INTERVAL 36 HOURS) AS v);
--> [2024-01-01, 2024-01-02, 2024-01-04, 2024-01-05] | array<date>

SELECT v, typeof(v) FROM (SELECT sequence(DATE '2024-01-01', TIMESTAMP '2024-01-02 10:00:00') AS v);
--> [2024-01-01 00:00:00, 2024-01-02 00:00:00] | array<timestamp>

SELECT v, typeof(v) FROM (SELECT sequence(1, NULL) AS v);
--> NULL | array<int>

SELECT v, typeof(v) FROM (SELECT last_day(DATE '-0001-02-01') AS v);
--> -0001-02-28 | date

SELECT v, typeof(v) FROM (SELECT weekofyear(DATE '0001-01-01') AS v);
--> 1 | int
