#!/bin/sh
# The last pages of the visits that ended with no order. A visit has ended once it has been quiet for half an hour.
penstock job create exits --window 5m --to exit_pages "$@" <<'SQL'
SELECT $window_end AS until, page, count(*) AS visitors
FROM (
	SELECT session_id, arg_max(page, time) AS page, max(time) + INTERVAL 30 MINUTE AS ended
	FROM clicks
	WHERE time >= $window_start - INTERVAL 30 MINUTE AND time < $window_end
	GROUP BY session_id
)
WHERE ended < $window_end AND session_id NOT IN (SELECT session_id FROM orders WHERE session_id IS NOT NULL)
GROUP BY page
SQL
