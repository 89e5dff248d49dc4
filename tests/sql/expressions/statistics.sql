-- Variances and regressions, also over NaN and infinity. The answers are Spark's.

CREATE TEMPORARY VIEW odd AS SELECT g, CAST(x AS DOUBLE) x, CAST(y AS DOUBLE) y FROM VALUES
  (1,'1','2'),(1,'NaN','3'),(2,'1','5'),(2,'Infinity','4'),(3,'1','2'),(3,'3','8'),(3,'9',NULL),(4,'NaN','1'),(5,'1','NaN'),(5,'2','1'),(6,'1','7'),(6,'2','7'),(7,'4','1'),(7,'4','2')
  v(g,x,y);

SELECT g, var_samp(x) a, var_pop(x) b, round(stddev(x), 6) c, round(stddev_pop(x), 6) d,
  covar_pop(x, y) e FROM odd WHERE g <> 3 GROUP BY g;
--: g | a | b | c | d | e
--> 1 | NaN | NaN | NaN | NaN | NaN
--> 2 | NaN | NaN | NaN | NaN | NaN
--> 4 | NULL | NaN | NULL | NaN | NaN
--> 5 | 0.5 | 0.25 | 0.707107 | 0.5 | NaN
--> 6 | 0.5 | 0.25 | 0.707107 | 0.5 | 0.0
--> 7 | 0.0 | 0.0 | 0.0 | 0.0 | 0.0

SELECT g, regr_sxx(y, x) a, regr_syy(y, x) b, regr_slope(y, x) c, regr_intercept(y, x) d,
  regr_r2(y, x) e FROM odd GROUP BY g;
--: g | a | b | c | d | e
--> 1 | NaN | 0.5 | NaN | NaN | NaN
--> 2 | NaN | 0.5 | NaN | NaN | NaN
--> 3 | 2.0 | 18.0 | 3.0 | -1.0 | 1.0
--> 4 | NaN | 0.0 | NaN | NaN | 1.0
--> 5 | 0.5 | NaN | NaN | NaN | NaN
--> 6 | 0.5 | 0.0 | 0.0 | 7.0 | 1.0
--> 7 | 0.0 | 0.5 | NULL | NULL | NULL

SELECT g, corr(y, x) c FROM odd WHERE g < 6 GROUP BY g;
--: g | c
--> 1 | NaN
--> 2 | NaN
--> 3 | 1.0
--> 4 | NULL
--> 5 | NaN

SELECT DISTINCT g, variance(x) OVER (PARTITION BY g) v FROM odd WHERE g < 3;
--: g | v
--> 1 | NaN
--> 2 | NaN
