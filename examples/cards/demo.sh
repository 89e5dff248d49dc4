#!/usr/bin/env bash
# Lands two days of card transactions, runs the pipeline after each, and queries the result.
# Everything is written below build/demo, which starts empty each time.
set -euo pipefail
cd "$(dirname "$0")/../.."

lochan=${LOCHAN:-build/lochan}
example=examples/cards
demo=${DEMO_FOLDER:-$PWD/build/demo}
export LOCHAN_HOME=$demo/lakehouse

step() { printf '\n== %s\n\n' "$1"; }

land() { # feed, format, day
  mkdir -p "$demo/landing/$1"
  "$lochan" sql --format "$2" -e "SET day = $3; $(cat "$example/generate/$1.sql")" \
    > "$demo/landing/$1/day-$3.$2"
}

show() { # title, query
  step "$1"
  "$lochan" sql -e "USE demo.cards; $2"
}

rm -rf "$demo/landing" "$demo/lakehouse"
land merchants csv 1
for day in 1 2; do
  step "Day $day: 100,000 card transactions land, and the pipeline loads what is new"
  land transactions json $day
  land customers json $day
  "$lochan" run --spec $example --conf "landing=$demo/landing"
done

show "Spending by category" "
  SELECT category, count(*) AS transactions, sum(amount) AS total, count_if(is_suspect) AS suspect
  FROM transactions GROUP BY category ORDER BY total DESC"

show "Customers who changed, as AUTO CDC keeps their history" "
  SELECT customer_id, city, risk_band, __START_AT, __END_AT FROM customer_history
  QUALIFY count(*) OVER (PARTITION BY customer_id) > 1 ORDER BY customer_id, __START_AT LIMIT 6"

show "Data quality over both days, from the event log" "
  SELECT rule.dataset, rule.name AS expectation,
    sum(rule.passed_records) AS passed, sum(rule.failed_records) AS failed
  FROM (SELECT explode(from_json(details:flow_progress.data_quality.expectations,
    'array<struct<name string, dataset string, passed_records bigint, failed_records bigint>>')) AS rule
    FROM event_log('cards'))
  GROUP BY ALL ORDER BY ALL"

show "Dropped rows are kept, with the reason" "
  SELECT reason, record:transaction_id, record:amount
  FROM rejected_rows('transactions_enriched') ORDER BY 2 LIMIT 3"

step "Explore it yourself"
printf '  LOCHAN_HOME=%q %s sql\n  USE demo.cards; SHOW TABLES;\n' "$LOCHAN_HOME" "$lochan"
