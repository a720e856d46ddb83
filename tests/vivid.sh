#!/bin/busybox sh
# shellcheck shell=dash
# The first and only program of the machine that `./run test-camera` boots: Clutch against the vivid driver.
# The network is a tiny one, since the processor is emulated.

/bin/busybox --install -s /bin
mount -t devtmpfs dev /dev && mount -t proc proc /proc && mount -t sysfs sys /sys && ip link set lo up
plug_in() { modprobe vivid node_types=0x1 num_inputs=1 input_types=0; }
set_control() { v4l2-ctl --set-ctrl "$1" || fail "vivid has no $1"; }
fail() { echo "FAILED: $*"; tail -n 5 /tmp/out /tmp/log; poweroff -f; }
now() { cut -d' ' -f1 /proc/uptime | tr -d .; }
perceive() { exec clutch perceive --model /tiny.onnx --threads 1 --json "$@" >>/tmp/out 2>>/tmp/log; }
forget() { : >/tmp/out; : >/tmp/log; }

# await FILE TEXT: until it appears. The limit only bounds a hang.
await() {
  limit=$(($(now) + 4000))
  until grep -q "$2" "/tmp/$1"; do
    [ "$(now)" -lt $limit ] || fail "no $2"
    usleep 50000
  done
}
sees() { await out '"eggs"'; }
passed() { echo "passed: $*"; forget; }
# Ends the last `perceive &`, whose last lines must not be taken for those of the next.
end() { kill $!; wait $! || fail "it did not end well"; forget; }

perceive --size 640x360 &
await log 'there is no camera' && await out '"blind":"lost"'
plug_in
await log 'YUYV at 640x360' && sees && passed "a camera that comes late is found"

# vivid's bars stand still, and only its clock changes.
set_control osd_text_mode=2 && await out '"blind":"frozen"' && forget
set_control horizontal_movement=0 && sees && passed "a frozen picture is blind"
set_control test_pattern=6 && await out '"blind":"covered"' && forget
set_control test_pattern=5 && await out '"blind":"dark"' && forget
set_control test_pattern=0 && sees && passed "a blank and a dark picture are blind"

# Only the newest buffer is looked at, so the flagged one may be passed over.
for _ in $(seq 50); do
  grep -q '"blind":"damaged"' /tmp/out || { set_control inject_v4l2_buf_flag_error=1; usleep 200000; }
done
await log 'damaged picture' && forget && sees && passed "a flagged buffer is dropped"

set_control percentage_of_dropped_buffers=100 && await out '"blind":"lost"' && await log 'has stopped giving' && forget
set_control percentage_of_dropped_buffers=0 && sees && passed "a stall ends"

set_control disconnect=1 && await log 'is not there' && await out '"blind":"lost"' && forget
sees && passed "an unplugged camera is opened again"

until rmmod vivid 2>/dev/null; do v4l2-ctl --set-ctrl disconnect=1 2>/dev/null; usleep 100000; done
forget && await out '"blind":"lost"' && plug_in && back=$(now) && sees
passed "a camera whose node went away gave results $(($(now) - back))0 ms after its return"
end

# The first attempt fails after the gain was fixed, and must not leave it so.
set_control inject_vidioc_streamon_error=1
perceive --gain 77 &
await log 'video0: failed' && sees
v4l2-ctl --get-ctrl gain | grep -q 77 || fail "the gain was not set"
end
v4l2-ctl --get-ctrl gain_automatic | grep -q 1 || fail "the gain stayed fixed"
(perceive --gain 999) && fail "an impossible gain was taken"
await log 'has its gain from 0 to 255'
(perceive --exposure 5) && fail "an exposure was taken that vivid lacks"
await log 'has no exposure' && passed "controls are set or refused"

v4l2-ctl --stream-mmap --stream-count 100000 --stream-to /dev/null 2>/dev/null &
other=$!
until [ "$(grep -c video0 /proc/$other/maps)" -gt 0 ]; do usleep 50000; done
perceive &
await log 'is in use' && kill $other && sees && passed "a camera in use is waited for"
end

# Each format must show the same eggs as RGB, to the tiny network, in padded rows as in packed ones.
set_control osd_text_mode=2
for format in RGB3 YUYV UYVY NV12 GREY; do
  for padding in 0 2176; do
    v4l2-ctl --set-fmt-video "width=640,height=480,pixelformat=$format,bytesperline=$padding"
    (perceive --format $format --frames 1) || fail "$format"
    await log "$format at 640x480"
    v4l2-ctl --get-fmt-video | grep -q "Bytes per Line *: ${padding#0}" || fail "$format's rows"
    sed 's/"sequence.*//' /tmp/out >/tmp/$format-$padding && forget
  done
  grep -q bbox /tmp/$format-0 || fail "$format showed nothing"
  cmp /tmp/$format-0 /tmp/$format-2176 || fail "$format differs when padded"
  [ $format = GREY ] || cmp /tmp/$format-0 /tmp/RGB3-0 || fail "$format differs from RGB"
done
passed "every format, packed and padded"

echo "all checks passed"
poweroff -f
