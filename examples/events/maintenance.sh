#!/bin/sh
# A device whose hours have just reached its service interval is posted to WEBHOOK, once for each service.
# It prints the secret that those requests are signed with.
set -e
penstock job create maintenance --window 1m --to maintenance_due "$@" <<'SQL'
SELECT latest.device_id AS _key, latest.device_id, hours_since_service, time
FROM (FROM device_usage WHERE time >= $window_start AND time < $window_end) latest
ASOF LEFT JOIN (
	SELECT device_id, time AS reported, hours_since_service >= service_every_hours AS was_due FROM device_usage WHERE time < $window_end
) previous ON latest.device_id = previous.device_id AND latest.time > previous.reported
WHERE hours_since_service >= service_every_hours AND was_due IS NOT true
SQL
penstock trigger create maintenance --topic maintenance_due --from start --url "${WEBHOOK:-http://127.0.0.1:8099/maintenance}"
