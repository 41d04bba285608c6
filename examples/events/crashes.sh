#!/bin/sh
# Every minute: have over a quarter of the servers crashed in the last ten?
penstock job create crashes --window 10m --every 1m --to crash_alerts "$@" <<'SQL'
SELECT $window_end AS until, count(DISTINCT host) FILTER (crashed) AS down, count(DISTINCT host) AS servers
FROM server_health
WHERE time >= $window_start AND time < $window_end
HAVING down > servers / 4
SQL
