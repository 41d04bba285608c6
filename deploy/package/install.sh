#!/bin/sh
# Runs after the package is installed or upgraded. It starts nothing, so that a cluster's brokers can be restarted in turn.
set -e
getent passwd penstock >/dev/null ||
	useradd --system --user-group --home-dir /var/lib/penstock --shell /usr/sbin/nologin penstock
[ -d /var/lib/penstock ] || install -d -o penstock -g penstock -m 700 /var/lib/penstock
if [ -d /run/systemd/system ]; then systemctl daemon-reload; fi
