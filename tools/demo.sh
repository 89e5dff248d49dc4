#!/usr/bin/env bash
# Runs the cards example, or the one that is named, below build/demo, which starts empty each time.
set -euo pipefail
cd "$(dirname "$0")/.."

example=${1:-cards}
lochan=${LOCHAN:-$PWD/build/lochan}
demo=${DEMO_FOLDER:-$PWD/build/demo}
export LOCHAN_HOME=$demo/lakehouse

case $example in
  cards) query="SELECT timestamp, customer_id, amount, reason
    FROM fraud_detection.lakehouse.fraud_alerts ORDER BY timestamp DESC LIMIT 10" ;;
  upi) query="SELECT * FROM lambda_upi.serving_detection_quality" ;;
  ledger) query="SELECT * FROM gold.gold_merchant_spending ORDER BY total_spend DESC" ;;
  *) echo "There is no example '$example': choose cards, upi or ledger." >&2; exit 2 ;;
esac

rm -rf "$demo/project" "$demo/lakehouse"
"$lochan" init "$demo/project" --example "$example" > /dev/null
"$lochan" job run "$demo/project/job.yml"
echo
"$lochan" sql -e "$query"

printf '\nTo open its dashboards, run\n\n  LOCHAN_HOME=%q %q serve %q\n\n' \
  "$LOCHAN_HOME" "$lochan" "$demo/project"
echo "and go to the web address that it prints. Sign in as owner, with the token that it names."
echo "psql and BI tools take the same name and token, at its postgresql:// address."
echo "The guide is $demo/project/README.md."
