#!/bin/sh
# Run as root on a machine that has just unpacked `orbweave init --pack`. Starts its daemons, or restarts them.
set -eu
systemd-sysusers orbweave.conf
chgrp orbweave /etc/orbweave/cluster.toml
if ! setpriv --reuid=orbweave --regid=orbweave --clear-groups \
    env PATH=/opt/orbweave/bin:/usr/local/bin:/usr/bin:/bin orbweave --version; then
    echo "The orbweave user cannot run orbweave. Install it in /opt/orbweave, or link it into /usr/local/bin." >&2
    exit 1
fi
systemctl daemon-reload
systemctl --quiet enable orbweave.target
systemctl restart orbweave.target
# The target is reached even if a daemon fails, so ask for each one.
cd /etc/systemd/system/orbweave.target.wants
systemctl start -- *
printf '%s is running\n' *
