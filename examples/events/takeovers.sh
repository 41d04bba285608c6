#!/bin/sh
# A login from a country that is new to an account, and within five minutes its first purchase, of over $1,000.
# The window picks the purchases, so each fires once; the logins and the history may lie before it.
penstock job create takeovers --window 1m --to takeover_alerts "$@" <<'SQL'
WITH entries AS (FROM logins WHERE success AND time < $window_end)
SELECT o.order_id, o.user__id AS user_id, o.total, arg_max(l.country, l.time) AS country
FROM (FROM orders WHERE time >= $window_start AND time < $window_end AND total > 1000) o
JOIN entries l ON l.user_id = o.user__id AND l.time BETWEEN o.time - INTERVAL 5 MINUTE AND o.time
WHERE NOT EXISTS (FROM orders earlier WHERE earlier.user__id = o.user__id AND earlier.time < o.time)
  AND EXISTS (FROM entries usual WHERE usual.user_id = l.user_id AND usual.time < l.time)
  AND NOT EXISTS (FROM entries usual WHERE usual.user_id = l.user_id AND usual.time < l.time AND usual.country = l.country)
GROUP BY ALL
SQL
