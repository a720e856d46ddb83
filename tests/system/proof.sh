#!/bin/bash
# shellcheck disable=SC2015  # "A && B || fail" is meant: either may fail.
# What `./run test-system` does inside the emulated Arm machine, which add-to-rootfs prepared. It runs at each boot.
# vivid is the camera, chips.c the I2C bus, and the network a tiny one.

cd /proof || exit
services=(clutch-perception clutch-control clutch-guard)
fail() {
  echo "FAILED: $*"
  tail -n 30 log; journalctl --no-pager --boot --lines 40 --unit 'clutch*'
  poweroff --force --force
}
passed() { echo "passed: $*"; : >log; }
owner() { setpriv --reuid 1000 --regid 1000 --init-groups --reset-env "$@"; }
robot() { owner clutch "$@" >>log 2>&1; }
says() { grep -q -- "$1" log; }
# await COMMAND...: until it succeeds. The limit only bounds a hang.
await() {
  local limit=$((SECONDS + 150))
  until "$@"; do ((SECONDS < limit)) || fail "never: $*"; sleep 0.5; done
}
status_has() { owner clutch status --json 2>/dev/null | tee -a log | grep -q -- "$1"; }
logged() { journalctl --quiet --unit "$1" | grep -q -- "$2"; }
process() { systemctl show --value --property MainPID "$1"; }
runs_anew() { [[ $(process "$1") != "$2" ]] && systemctl --quiet is-active "$1"; }
sees() { owner clutch echo eggs --count 1 --seconds 10 2>/dev/null | grep -q 'clutch/eggs: frame'; }
is_well() { systemctl --quiet is-active "${services[@]}" && sees && robot status; }
register() { busybox i2cget -y 0 0x40 "$(printf 0x%x "$1")"; }
is_off() { for channel in 0 2 8 15; do [[ $(register $((9 + 4 * channel))) == 0x10 ]] || return; done; }
# The front left knee's pulse begins at 400 counts, and lasts about 180 when it lies and 307 when it stands.
stands() { ! is_off && (($(register 17) * 256 + $(register 16) - 400 > 270)); }
get_up() { await robot send start && await stands; }
belongings() { find /etc/clutch /var/lib/clutch/models -type f -not -name '.*' -exec sha256sum {} + | sort; }

first_boot() {
  await is_well && is_off || fail "it moved at boot"
  status_has '"volts":7.9' && status_has '"state":"idle"' || fail "its health"
  owner clutch status
  passed "the services come up at the first boot, limp, and results are on zenoh"

  for service in "${services[@]}"; do
    [[ $(stat --format %U "/proc/$(process "$service")") == clutch ]] || fail "$service's user"
    systemd-analyze security --no-pager "$service" | tail -n 1 | tee log
    grep -Eq ': ([0-2]\.[0-9]|3\.0) ' log || fail "$service is too exposed"
  done
  # A process that is put into a service's cgroup comes under its rules for devices.
  opens() { (echo $BASHPID >"/sys/fs/cgroup/system.slice/$1.service/cgroup.procs" && : <"$2") &>/dev/null; }
  opens clutch-control /dev/i2c-0 && ! opens clutch-control /dev/video0 || fail "the controller's devices"
  opens clutch-perception /dev/video0 && ! opens clutch-perception /dev/i2c-0 || fail "perception's devices"
  passed "each runs as clutch, with only its own devices"

  robot doctor --seconds 140 --model coop.onnx && says 'servo board answers' && says 'YUYV at 320x180' && is_off || fail "the doctor"
  cat log
  setpriv --reuid 65534 --regid 65534 --clear-groups clutch doctor --seconds 20 >log 2>&1
  says 'usermod -aG i2c' && says 'usermod -aG video' && says 'usermod -aG clutch' || fail "a stranger's permissions"
  robot init --i2c /dev/i2c-0 --out /tmp/found.toml && grep -q '^i2c = "/dev/i2c-0"' /tmp/found.toml &&
    grep -q '^device = "/dev/video0"' /tmp/found.toml || fail "init"
  passed "doctor and init find the camera and the chips beside the running robot"

  for service in "${services[@]}"; do
    for signal in KILL STOP; do
      old=$(process "$service") && kill -$signal "$old" && await runs_anew "$service" "$old" && await is_well
    done
    logged "$service" 'Watchdog timeout' || fail "$service's watchdog"
  done
  passed "each service comes back when it is killed, and when it hangs"

  get_up && old=$(process clutch-control) && kill -KILL "$old" && ! is_off || fail "the pose did not outlast the controller"
  await is_off && runs_anew clutch-control "$old" && ! logged clutch-guard 'switched off' || fail "who let go"
  passed "a killed controller's successor lays the robot down"

  get_up && cp /etc/clutch/robot.toml . && echo '[mision]' >>/etc/clutch/robot.toml
  robot send stop || fail "a mistake in the configuration kept a stop from being sent"
  kill -KILL "$(process clutch-control)" && await is_off && await logged clutch-guard 'switched off'
  journalctl --quiet --priority err --unit clutch-control | grep -q 'did you mean .mission' || fail "the journal's error"
  cp robot.toml /etc/clutch && await status_has '"state":"stopped"' && robot send release || fail "the stop"
  passed "with no successor the servos are switched off"

  old=$(process clutch-perception)
  echo vivid.0 >/sys/bus/platform/drivers/vivid/unbind && await status_has '"state":"lost"' && sleep 12
  echo vivid.0 >/sys/bus/platform/drivers/vivid/bind && await sees
  [[ $(process clutch-perception) == "$old" ]] || fail "perception took an unplugged camera for a hang"
  passed "an unplugged camera is reported, and found again"

  robot send stop && belongings | grep -v in-use.json >before && sync
  while :; do robot model use --force other.onnx; robot model rollback; done &
  await grep -q other.onnx /var/lib/clutch/models/in-use.json && sleep "2.$RANDOM"
  echo "cutting the power" && echo b >/proc/sysrq-trigger
}

second_boot() {
  await is_well && status_has '"state":"stopped"' && is_off || fail "the stop did not outlast the power"
  sha256sum --check --quiet before && robot model list && robot model inspect || fail "something was lost"
  systemctl stop clutch-perception && robot replay /var/lib/clutch/recordings --to 2 --no-view --listen tcp/127.0.0.1:7448 ||
    fail "the recording"
  systemctl start clutch-perception && robot send release && robot send home
  passed "after a power cut in the middle of writing, all is there, and it is still stopped"

  await is_well && belongings >before && get_up && old=$(process clutch-control)
  dpkg --install newer.deb >>log 2>&1 && await runs_anew clutch-control "$old" && await is_well && is_off || fail "the upgrade"
  sha256sum --check --quiet before && ! logged clutch-control 'timed out' || fail "the upgrade lost something"
  passed "an upgrade lays the robot down, restarts it, and keeps all"

  get_up && dpkg --purge clutch >>log 2>&1 && is_off && ! busybox pidof clutch || fail "the removal"
  sha256sum --check --quiet before && compgen -G '/var/lib/clutch/recordings/*.mcap' >/dev/null || fail "the removal lost something"
  dpkg --install clutch_*.deb >>log 2>&1 && await is_well && systemctl --quiet is-enabled clutch.target || fail "the installation"
  passed "a removal keeps all too, and a new installation starts with it"

  echo "all checks passed"
  poweroff --force --force
}

if [[ -e booted ]]; then second_boot; else touch booted && first_boot; fi
fail "the script ran out"
