#!/bin/bash
# shellcheck disable=SC2015  # "A && B || fail" is meant: either may fail.
# What `./run test-system` does inside the emulated Arm machine, which add-to-rootfs prepared. It runs at each boot.
# vivid is the camera, chips.c the I2C bus and the stop button, and the network a tiny one that sees clear floor.

cd /proof || exit
services=(clutch-perception clutch-control clutch-guard clutch-web)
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
# The controller refuses to start until it sees. After one was killed in a mission, it must be told where the robot is.
try_start() { robot send placed; robot send start; }
get_up() { await try_start && await stands; }
# as_service SERVICE COMMAND...: with a running service's rules for devices, its view of the files, its user and its groups.
as_service() (
  pid=$(process "$1")
  groups=$(sed -n 's/^Groups:\s*//p' "/proc/$pid/status" | xargs | tr ' ' ,)
  echo $BASHPID >"/sys/fs/cgroup/system.slice/$1.service/cgroup.procs"
  nsenter --target "$pid" --mount setpriv --reuid clutch --regid clutch --groups "$groups" "${@:2}"
) 2>>log
opens() { as_service "$1" sh -c ": <$2"; }
page_has() { busybox wget -qO- "http://127.0.0.1:8080/api/$1" | tee -a log | grep -q -- "$2"; }
doctor_says() { : >log; robot doctor --seconds 100; says "$1"; }
doctor_passes() { : >log; robot doctor --seconds 100; }
set_button() { echo "$1" >/sys/module/chips/parameters/pressed; }
belongings() { find /etc/clutch /var/lib/clutch/models -type f -not -name '.*' -exec sha256sum {} + | sort; }

first_boot() {
  await is_well && is_off || fail "it moved at boot"
  status_has '"volts":7.9' && status_has '"state":"idle' || fail "its health"
  owner clutch status
  passed "the services come up at the first boot, limp, and results are on zenoh"

  for service in "${services[@]}"; do
    [[ $(stat --format %U "/proc/$(process "$service")") == clutch ]] || fail "$service's user"
    systemd-analyze security --no-pager "$service" | tail -n 1 | tee log
    grep -Eq ': ([0-2]\.[0-9]|3\.0) ' log || fail "$service is too exposed"
  done
  opens clutch-control /dev/i2c-0 && ! opens clutch-control /dev/video0 || fail "the controller's devices"
  opens clutch-perception /dev/video0 && ! opens clutch-perception /dev/i2c-0 || fail "perception's devices"
  passed "each runs as clutch, with only its own devices"

  await page_has state '"state":"idle"' && await page_has camera '"jpeg":"' || fail "the page"
  as_service clutch-web test -w /etc/clutch && ! as_service clutch-control test -w /etc/clutch || fail "who may configure"
  passed "the page shows the robot, and only it may change the configuration"

  mknod /dev/nvhost-gpu c "$(sed -n 's/ 17000000.gv11b$//p' /proc/devices | xargs)" 0
  chgrp video /dev/nvhost-gpu && chmod 660 /dev/nvhost-gpu
  opens clutch-perception /dev/nvhost-gpu || fail "perception may not open a device of a Jetson's GPU driver"
  id --name --groups owner | grep -qw render && as_service clutch-perception id --name --groups | grep -qw render ||
    fail "the group render"
  for start in first second; do
    rm -f /tmp/argus_socket && echo $start >/tmp/argus_socket
    as_service clutch-perception grep -q $start /tmp/argus_socket || fail "the camera daemon's socket, after its $start start"
  done
  registry=$(tr '\0' '\n' <"/proc/$(process clutch-perception)/environ" | sed -n 's/^GST_REGISTRY=//p')
  as_service clutch-perception touch "$registry" && rm "$registry" || fail "GStreamer's registry"
  robot model use imported.onnx && fail "a model was put to use that the service cannot run"
  says 'perception service cannot run it' && says /usr/local/lib/clutch || fail "the missing ONNX Runtime"
  passed "perception reaches what the GPU and a CSI camera need, and is given no model that it cannot run"

  await doctor_passes && says 'servo board answers' && says 'YUYV at 320x180' && is_off || fail "the doctor"
  says "running robot's network is on cpu" && says 'clutch-perception runs' && says 'clutch-guard runs' ||
    fail "the doctor's report of the services"
  cat log
  setpriv --reuid 65534 --regid 65534 --clear-groups clutch doctor --seconds 20 >log 2>&1
  says 'usermod -aG i2c' && says 'usermod -aG video' && says 'usermod -aG clutch' || fail "a stranger's permissions"
  robot init --i2c /dev/i2c-0 --out /tmp/found.toml && grep -q '^i2c = "/dev/i2c-0"' /tmp/found.toml &&
    grep -q '^device = "/dev/video0"' /tmp/found.toml || fail "init"
  passed "doctor and init find the camera and the chips beside the running robot"

  systemctl stop clutch-control
  (umask 077 && robot send stop) && fail "a stop that no controller took was reported as delivered"
  systemctl start clutch-control && await status_has '"state":"stopped' || fail "the owner's stop was not kept"
  as_service clutch-control sh -c ': >>/var/lib/clutch/stopped' || fail "the controller cannot write the owner's file"
  await robot send release && [[ ! -e /var/lib/clutch/stopped ]] || fail "the controller cannot remove the owner's file"
  passed "a stop that the owner leaves for the controller is obeyed, and can be released"

  printf '%s\n' '[stop]' 'gpio_line = 105' >>/etc/clutch/robot.toml
  systemctl restart --no-block clutch-control && await logged clutch-control 'has not been seen pressed'
  await doctor_says 'clutch-control keeps failing' && says 'FAULT *button' || fail "the doctor trusted an untested button"
  robot calibrate button --seconds 100 &
  await says 'press the stop button' && set_button 1 && await says 'now release' && set_button 0
  wait $! && await is_well && get_up || fail "the button's test"
  set_button 1 && await status_has '"state":"stopped' && set_button 0 && await robot send release
  systemctl restart clutch-control && await is_off && [[ -s /var/lib/clutch/controller.json ]] || fail "the controller's state"
  passed "the service obeys the stop button, once it has been seen pressed"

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
  cp robot.toml /etc/clutch && await status_has '"state":"stopped' && robot send release || fail "the stop"
  passed "with no successor the servos are switched off"

  old=$(process clutch-perception)
  echo vivid.0 >/sys/bus/platform/drivers/vivid/unbind && await status_has '"state":"lost"' && sleep 12
  echo vivid.0 >/sys/bus/platform/drivers/vivid/bind && await sees
  [[ $(process clutch-perception) == "$old" ]] || fail "perception took an unplugged camera for a hang"
  passed "an unplugged camera is reported, and found again"

  robot send stop && belongings | grep -v in-use.json >before && sync
  while :; do robot model use other.onnx; robot model rollback; done &
  await grep -q other.onnx /var/lib/clutch/models/in-use.json && sleep "2.$RANDOM"
  echo "cutting the power" && echo b >/proc/sysrq-trigger
}

second_boot() {
  await is_well && status_has '"state":"stopped' && is_off || fail "the stop did not outlast the power"
  sha256sum --check --quiet before && robot model list && robot model inspect || fail "something was lost"
  systemctl stop clutch-perception && robot replay /var/lib/clutch/recordings --to 2 --no-view --listen tcp/127.0.0.1:7448 ||
    fail "the recording"
  systemctl start clutch-perception && await robot send release
  await page_has history '"outcome":"interrupted"'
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
