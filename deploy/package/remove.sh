#!/bin/sh
# Runs before the package is removed or upgraded. The data and its user stay.
set -e
case $1 in
remove | 0) if [ -d /run/systemd/system ]; then systemctl disable --now penstock; fi ;;
esac
