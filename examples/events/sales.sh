#!/bin/sh
# Sales by category for each five minutes, hour, day, month and year, in UTC. WINDOWS picks some of them.
set -e
for window in ${WINDOWS:-5m 1h 1d 1mo 1y}; do
	penstock job create "sales_$window" --window "$window" --to sales_by_category "$@" <<SQL
SELECT '$window' AS period, \$window_start AS since, product__category AS category, count(*) AS orders, round(sum(total), 2) AS revenue
FROM orders
WHERE time >= \$window_start AND time < \$window_end
GROUP BY category
SQL
done
