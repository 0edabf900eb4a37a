//go:build hwtest && linux

package suite

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"testing"
)

// TestSystemd follows the packages through their life on a Debian guest. Each check leaves what the next one needs.
func TestSystemd(t *testing.T) {
	t.Parallel()
	d := newDebian(t)
	check(t, "install", d.install)
	check(t, "reload", d.reload)
	check(t, "sandbox", d.sandbox)
	check(t, "watchdog", d.watchdog)
	check(t, "root's commands", d.rootsCommands)
	check(t, "upgrade", d.upgrade)
	check(t, "remove and purge", d.remove)
	check(t, "beside mosquitto", d.besideMosquitto)
	check(t, "rpm", d.rpm)
	check(t, "tarball and init script", d.tarball)
	check(t, "sysext", d.sysext)
}

func (d *debian) install(t *testing.T) string {
	d.ask(t, `dpkg -i /packages/1.0.0/*.deb`)
	equal(t, "the service", d.ask(t, `systemctl is-active crocoedge; systemctl is-enabled crocoedge`), "active\nenabled")
	d.waitStatus(t, "^subscribed; tier full$")
	equal(t, "its user, capabilities and filter", d.ask(t, `p=/proc/$(property MainPID); stat -c %U $p; sed -n 's/^\(CapBnd\|NoNewPrivs\|Seccomp\):.//p' $p/status`),
		"crocoedge\n0000000000000000\n1\n2")
	d.publish(t)
	d.hasAllRows(t)
	contains(t, "the journal at priority info", d.ask(t, `journal 6`), `(?m)^msg=ready `)
	contains(t, "the manual", d.ask(t, `busybox zcat /usr/share/man/man1/crocoedge-query.1.gz`), `\\-\\-stale`)
	contains(t, "the licences", d.ask(t, `grep ==== /usr/share/doc/crocoedge/third-party-licences.txt`), `go.etcd.io/bbolt v`)
	verdict := d.ask(t, `systemd-analyze security crocoedge | tail -1`)
	score, err := strconv.ParseFloat(regexp.MustCompile(`\d+\.\d`).FindString(verdict), 64)
	if err != nil || score > 2 {
		t.Fatalf("want an exposure of at most 2.0: %s", verdict)
	}
	return fmt.Sprintf("%s: ready, unprivileged, exposure %.1f", d.ask(t, `systemctl --version | head -1 | cut -d' ' -f1,2`), score)
}

func (d *debian) reload(t *testing.T) string {
	pid := d.ask(t, `property MainPID`)
	d.ask(t, `cd /etc/crocoedge; cp schema.sql /tmp; echo 'CREATE NONSENSE;' >>schema.sql`)
	if _, err := d.Try(`systemctl reload crocoedge`); err == nil {
		t.Fatal("a reload of invalid SQL succeeded")
	}
	d.waitStatus(t, `reload refused: /etc/crocoedge/schema.sql:\d+`)
	contains(t, "the journal at priority err", d.ask(t, `journal 3`), `schema.sql:\d+`)
	d.ask(t, `cd /etc/crocoedge; cp /tmp/schema.sql .; echo 'CREATE MATERIALIZED VIEW added AS SELECT count(*) AS n FROM readings;' >>schema.sql
		systemctl reload crocoedge`)
	equal(t, "the new view", d.ask(t, `answer 'SELECT n FROM added'`), fmt.Sprint(d.sent))
	d.waitStatus(t, "^subscribed; tier full$")
	equal(t, "the process", d.ask(t, `property MainPID`), pid)
	return "invalid SQL fails it and is named in the status line; a new view needs no restart"
}

// unprivilegedHook records what a hook can do, and then asks for a privileged one.
const unprivilegedHook = `#!/bin/sh
exec >/var/lib/crocoedge-lake/hook-$1 2>&1
id -un
busybox adjtimex >/dev/null && echo reads the clock
date -s @0 >/dev/null 2>&1 || echo cannot set it
touch /var/tmp/x 2>/dev/null || echo cannot write elsewhere
systemctl start --no-ask-password mosquitto 2>/dev/null || echo cannot start other units
systemctl start crocoedge-hook@mark:$1:7 && echo has a root hook
`

const piSugar = `#!/bin/sh
while read -r _ name; do
	case $name in battery) echo 'battery: 20' ;; battery_v) echo 'battery_v: 3.6' ;; *) echo "$name: false" ;; esac
done
`

func (d *debian) sandbox(t *testing.T) string {
	d.ask(t, `cp /files/mark /etc/crocoedge/hooks
		busybox insmod /files/test_power.ko; cd /sys/module/test_power/parameters
		echo off >ac_online; echo off >usb_online; echo 45 >battery_capacity
		chgrp dialout /dev/ttyS0; chmod 660 /dev/ttyS0
		systemd-run --quiet socat UNIX-LISTEN:/tmp/pisugar-server.sock,fork,mode=666 EXEC:/files/pisugar
		mkdir /etc/systemd/system/crocoedge.service.d
		printf '[Service]\nStateDirectory=crocoedge-lake\n' >/etc/systemd/system/crocoedge.service.d/lake.conf
		printf '%s\n' 'url = "/var/lib/crocoedge-lake"' '[hooks]' 'tier = ["/files/hook", "{tier}"]' 'timeout = "10m"' \
			'[power]' 'poll = "10s"' 'timeout = "2m"' 'source = "auto"' >>/etc/crocoedge/crocoedge.toml
		systemctl daemon-reload; systemctl start polkit; systemctl restart crocoedge`)
	d.waitStatus(t, "^subscribed; tier saving$")
	d.wait(t, `grep -q 'root hook' /var/lib/crocoedge-lake/hook-saving`)
	equal(t, "the hook", d.ask(t, `cat /var/lib/crocoedge-lake/hook-saving /etc/mark-saving`),
		"crocoedge\nreads the clock\ncannot set it\ncannot write elsewhere\ncannot start other units\nhas a root hook\nroot 7")
	for _, step := range [][2]string{{"pisugar", "low"}, {"vedirect:/dev/ttyS0", "critical"}, {"none", "full"}} {
		d.ask(t, `sed -i '/^tier =/d; s|^source = .*|source = "`+step[0]+`"|' /etc/crocoedge/crocoedge.toml; systemctl reload crocoedge`)
		d.waitStatus(t, "^subscribed; tier "+step[1]+"$")
	}
	return "reads the kernel's battery, a socket in /tmp, a serial port and the clock's state; a hook gets root only through its unit"
}

func (d *debian) watchdog(t *testing.T) string {
	d.ask(t, `printf '[Service]\nWatchdogSec=30\nRestartSec=1\n' >/etc/systemd/system/crocoedge.service.d/quick.conf
		systemctl daemon-reload; systemctl restart crocoedge`)
	pid := d.ask(t, `property MainPID`)
	d.wait(t, `[ $(($(property WatchdogTimestampMonotonic) - $(property ActiveEnterTimestampMonotonic))) -gt 40000000 ]`)
	equal(t, "the idle agent, past the interval", d.ask(t, `property MainPID`), pid)
	d.publish(t)
	d.ask(t, `kill -STOP `+pid)
	d.wait(t, `[ "$(property NRestarts)" = 1 ]; systemctl is-active crocoedge`)
	contains(t, "the journal", d.ask(t, `journal 0..4`), `Watchdog timeout`)
	d.hasAllRows(t)
	d.ask(t, `rm /etc/systemd/system/crocoedge.service.d/quick.conf; systemctl daemon-reload`)
	return "an idle agent feeds it; a stopped one is replaced, and has all its rows"
}

func (d *debian) rootsCommands(t *testing.T) string {
	d.publish(t)
	d.ask(t, `systemctl stop crocoedge; crocoedge status; crocoedge sync; crocoedge backup /root/backup
		crocoedge query --output /root/rows.csv 'SELECT * FROM readings'`)
	equal(t, "the export's owner and lines", d.ask(t, `stat -c %U:%G /root/rows.csv; wc -l </root/rows.csv`), fmt.Sprint("root:root\n", d.sent+1))
	equal(t, "how it stopped", d.ask(t, `property Result`), "success")
	contains(t, "upstream", d.ask(t, `find /var/lib/crocoedge-lake/readings`), `\.parquet`)
	equal(t, "files that are not the service's", d.ask(t, `find /var/lib/crocoedge /var/lib/crocoedge-lake ! -user crocoedge`), "")
	contains(t, "another user's status", d.ask(t, `setpriv --reuid pi --regid pi --clear-groups crocoedge status 2>&1 || true`), "may not use the store")
	d.ask(t, `systemctl start crocoedge`)
	d.hasAllRows(t)
	return "status, sync, backup and an export leave no file of root's in a stopped store"
}

func (d *debian) upgrade(t *testing.T) string {
	pid, settings := d.ask(t, `property MainPID`), d.ask(t, `cat /etc/crocoedge/*.*`)
	d.publish(t)
	d.ask(t, `dpkg -i /packages/1.0.1/*.deb; systemctl is-active crocoedge`)
	equal(t, "the old process runs on", d.ask(t, `property MainPID`) == pid, false)
	equal(t, "the configuration", d.ask(t, `cat /etc/crocoedge/*.*`), settings)
	d.hasAllRows(t)
	equal(t, "a disabled service after an upgrade", d.ask(t, `systemctl disable --now crocoedge; dpkg -i /packages/1.0.1/*.deb >/dev/null
		property ActiveState; property UnitFileState; systemctl enable --now crocoedge`), "inactive\ndisabled")
	return fmt.Sprintf("restarts with its configuration and %d rows; a disabled service stays so", d.sent)
}

func (d *debian) remove(t *testing.T) string {
	d.ask(t, `rm -r /etc/systemd/system/crocoedge.service.d /var/lib/crocoedge-lake; sed -i '/^url =/d' /etc/crocoedge/crocoedge.toml; dpkg -r crocoedge`)
	d.leaves(t, "/etc/crocoedge /var/lib/crocoedge")
	equal(t, "installed again", d.ask(t, `dpkg -i /packages/1.0.1/*.deb >/dev/null; systemctl is-enabled crocoedge`), "enabled")
	d.hasAllRows(t)
	contains(t, "purge", d.ask(t, `dpkg -P crocoedge 2>&1`), "purging deletes")
	d.leaves(t, "")
	d.sent = 0
	return "remove keeps the store for a new install; purge leaves nothing"
}

func (d *debian) besideMosquitto(t *testing.T) string {
	d.ask(t, `mv /files/mosquitto /usr/sbin; mosquitto_passwd -c -b /etc/mosquitto/users gw hunter2; chown mosquitto /etc/mosquitto/users
		printf 'listener 1883 127.0.0.1\nallow_anonymous false\npassword_file /etc/mosquitto/users\n' >/etc/mosquitto/conf.d/users.conf
		systemctl start mosquitto`)
	contains(t, "dpkg", d.ask(t, `dpkg -i /packages/1.0.1/*.deb 2>&1`), "this machine has a broker")
	d.waitStatus(t, "^not subscribed; .*broker: ")
	d.ask(t, `(umask 077; echo hunter2 >/root/secret); mkdir /etc/systemd/system/crocoedge.service.d
		printf '[Service]\nLoadCredential=mqtt.secret:/root/secret\n' >/etc/systemd/system/crocoedge.service.d/secret.conf
		sed -i '/^broker/a username = "gw"\npassword_file = "mqtt.secret"' /etc/crocoedge/crocoedge.toml
		systemctl daemon-reload; systemctl restart crocoedge; systemctl reload crocoedge`)
	d.publish(t)
	d.wait(t, `[ "$(answer 'SELECT count(*) FROM readings')" = 1 ]`)
	contains(t, "the status, for a member of the group", d.ask(t, `setpriv --reuid pi --regid pi --groups crocoedge crocoedge status`), "1883, subscribed")
	equal(t, "a query with the credential gone", d.ask(t, `systemctl stop crocoedge; answer 'SELECT count(*) FROM readings'`), "1")

	d.ask(t, `sed -i '/^broker/s/tcp/embedded/; /^username/d; /^password_file/d' /etc/crocoedge/crocoedge.toml; systemctl restart crocoedge || true`)
	contains(t, "the journal", d.ask(t, `journal 3`), "1883 is already in use")
	d.ask(t, `systemctl stop mosquitto; mv /usr/sbin/mosquitto /files; rm -r /etc/systemd/system/crocoedge.service.d; dpkg -P crocoedge`)
	d.sent = 0
	return "uses it, with a password that only root can read; a clash of ports is explained"
}

func (d *debian) rpm(t *testing.T) string {
	d.ask(t, `rpm --install --nodeps /packages/1.0.0/*.rpm`)
	// rpm refuses a package that claims another's folder with another mode or owner, as polkit's has.
	equal(t, "the folders that it owns", d.ask(t, `rpm --query --list --verbose crocoedge | sed -n 's/^d.* //p'`),
		"/usr/lib/crocoedge\n/usr/share/crocoedge\n/usr/share/crocoedge/procd\n/usr/share/doc/crocoedge")
	d.ask(t, `ls /usr/share/polkit-1/rules.d/60-crocoedge.rules /usr/share/zsh/site-functions/_crocoedge`)
	d.publish(t)
	d.ask(t, `rpm --upgrade --nodeps /packages/1.0.1/*.rpm; systemctl is-active crocoedge; systemctl is-enabled crocoedge`)
	d.hasAllRows(t)
	d.ask(t, `rpm --erase crocoedge`)
	d.leaves(t, "/etc/crocoedge /var/lib/crocoedge")
	return "installs, upgrades and is erased by Debian's rpm"
}

func (d *debian) tarball(t *testing.T) string {
	d.ask(t, `cd /tmp; busybox tar -xzf /packages/1.0.1/*.tar.gz; ./crocoedge-1*/install; systemctl is-active crocoedge; systemctl stop crocoedge`)
	// BusyBox's own start-stop-daemon takes the place of dpkg's.
	d.ask(t, `ln -sf /bin/busybox /usr/sbin/start-stop-daemon; ln -sf /bin/busybox /usr/bin/logger
		echo RESTART_SECONDS=1 >/etc/default/crocoedge; /usr/share/crocoedge/S90crocoedge start`)
	d.wait(t, `[ -S /var/lib/crocoedge/*.sock ]`)
	pid := d.ask(t, `cat /run/crocoedge.pid`)
	equal(t, "its user", d.ask(t, `stat -c %U /proc/`+pid), "crocoedge")
	d.ask(t, `kill -KILL `+pid)
	d.wait(t, `[ "$(journalctl -t crocoedge _TRANSPORT=syslog | grep -c msg=ready)" = 2 ]`)
	d.ask(t, `/usr/share/crocoedge/S90crocoedge reload`)
	d.hasAllRows(t)
	d.ask(t, `/usr/share/crocoedge/S90crocoedge stop; rm /etc/default/crocoedge; /tmp/crocoedge-1*/install remove`)
	d.leaves(t, "/etc/crocoedge /var/lib/crocoedge")
	return "installs and removes itself; under BusyBox's tools the script restarts a killed agent"
}

func (d *debian) sysext(t *testing.T) string {
	d.ask(t, `mkdir -p /var/lib/extensions; cp /packages/1.0.1/*.raw /var/lib/extensions/crocoedge.raw
		systemd-sysext refresh; /usr/lib/crocoedge/setup; systemctl is-active crocoedge`)
	d.publish(t)
	d.reboot(t)
	d.waitStatus(t, "^subscribed; tier full$")
	d.hasAllRows(t)
	contains(t, "/usr", d.ask(t, `touch /usr/x 2>&1 || true`), "Read-only")
	d.ask(t, `/usr/lib/crocoedge/setup remove; rm /var/lib/extensions/crocoedge.raw; systemd-sysext refresh`)
	d.leaves(t, "/etc/crocoedge /var/lib/crocoedge")
	return "merges over a read-only /usr, starts again after a reboot, and is removed"
}

func contains(t *testing.T, what, text, pattern string) {
	t.Helper()
	if !regexp.MustCompile(pattern).MatchString(text) {
		t.Fatalf("%s lacks %s:\n%s", what, pattern, strings.TrimSpace(text))
	}
}
