#!/bin/busybox sh
# shellcheck shell=dash disable=SC2015  # "A && B || fail" is meant: either may fail.
# The first and only program of the machine that `./run test-servos` boots: Clutch against the kernel's I2C layer.
# i2c-stub holds plain registers at each chip's address, which this script sets and reads. vivid is the camera.

/bin/busybox --install -s /bin
mount -t devtmpfs dev /dev && mount -t proc proc /proc && mount -t sysfs sys /sys && ip link set lo up
modprobe i2c-dev && modprobe i2c-stub chip_addr=0x40,0x41,0x68 && modprobe vivid node_types=0x1 num_inputs=1 input_types=0
v4l2-ctl --set-ctrl horizontal_movement=0
cd /tmp || exit
export XDG_STATE_HOME=/tmp
fail() { echo "FAILED: $*"; tail -n 8 log; poweroff -f; }
passed() { echo "passed: $*"; : >log; }
robot() { clutch "$@" --config robot.toml >>log 2>&1; }
control() { clutch control --config robot.toml >>log 2>&1 & }

# await COMMAND...: until it succeeds. The limit only bounds a hang.
await() {
  for _ in $(seq 600); do "$@" && return; usleep 100000; done
  fail "never: $*"
}
says() { grep -q "$1" log; }
register() { i2cget -y 0 0x40 "$(printf 0x%x "$1")"; }
# The counts for which a channel's pulse lasts; 4096 or so if it is off.
counts() {
  local first=$((6 + 4 * $1))
  echo $(($(register $((first + 3))) * 256 + $(register $((first + 2))) - 200 * $1))
}
is_off() { for channel in 0 7 8 15; do [ "$(register $((9 + 4 * channel)))" = 0x10 ] || return; done; }
# The front left knee: 145° is about 180 counts, when it lies, and 90° is 307.
stands() { ! is_off && [ "$(counts 2)" -gt 270 ]; }
set_imu() { i2cset -y 0 0x68 0x3d "$1" && i2cset -y 0 0x68 0x3f "$2"; }

sed 's|/dev/i2c-7|/dev/i2c-0|' /robot.toml >robot.toml
robot control; says 'run .clutch calibrate servos.' || fail "it ran uncalibrated"
for servo in $(seq 16); do
  if [ "$servo" = 1 ]; then printf '\n40\nwhat\n-10\n\nn\n-20\n\n\n'; else printf '\n\ny\n\n\n'; fi
done | robot calibrate servos || fail "the calibration"
[ "$(grep -A3 servos.front_left_hip robot.toml | tr -d '\n ')" = '[servos.front_left_hip]zero_us=1530.0us_per_deg=-11.111limits_deg=[-20.0,30.0]' ] ||
  fail "$(grep -A3 servos.front_left_hip robot.toml)"
is_off && [ "$(register 254)" = 0x79 ] || fail "the board is not off at 50 Hz"
passed "the servos are calibrated one by one"

robot control; says 'is no MPU-6050' || fail "it took anything for an IMU"
i2cset -y 0 0x68 0x75 0x68 && set_imu 0 0x20 && i2cset -y 0 0x41 2 0x3e
sed 's/^\[body\]/&\nbattery_address = 0x44/' robot.toml >absent.toml
clutch control --config absent.toml 2>>log; says 'battery monitor at 0x44 on /dev/i2c-0 does not answer' || fail "an absent chip"
passed "a wrong or absent chip is named"

clutch perceive --config robot.toml --model /tiny.onnx --threads 1 --size 320x180 2>/dev/null &
control && await says idle && sleep 1
is_off || fail "it moved at boot"
clutch echo status --json --count 1 | grep -q '"volts":7.93' || fail "the battery's voltage"
robot send start && await stands && passed "it is limp until started, and then gets up"

kill -9 $! && sleep 1 && stands || fail "the pose did not outlast the controller"
control && await is_off && await says idle && passed "a killed controller's successor lays it down"

robot send start && await stands && robot send stop && sleep 1
held=$(counts 2) && kill -9 $! && control && await says '^stopped;' && sleep 2
[ "$(counts 2)" = "$held" ] || fail "a stopped robot moved"
robot send release && robot send start && passed "a stop holds the pose, also across a restart"

await says searching && sleep 4 && await stands && set_imu 0x20 0 && await says 'the body is tilted' && await is_off
robot send start && fail "it started after a fault"
set_imu 0 0x20 && sleep 3 && robot send release && robot send start && await stands && passed "a tilt cuts the servos"

i2cset -y 0 0x40 0 0x11 && await says 'servo board at 0x40 on /dev/i2c-0 was reset' && await is_off
kill $! && wait $! && control && await says idle && passed "a board that was reset is a fault"

robot send start && await stands && i2cset -y 0 0x41 2 0x30 && await says 'battery is empty' && await is_off
kill $! && wait $! && i2cset -y 0 0x41 2 0x3e && passed "an empty battery lays it down"

echo | robot calibrate arm
says 'midway between the pads' && says 'broken off' && is_off || fail "the arm's calibration"
passed "the arm's calibration lowers the arm, and lies down when it is broken off"

echo "all checks passed"
poweroff -f
