# shellcheck shell=bash
# ./run test-full. Tasks that keep to real time leave the cores idle, so those that only compute run beside them.

full_logs=runs/test-full

# logged TASK ARGUMENT...: runs a task into its log, and reports how it went. The other tasks go on after a failure.
logged() {
  local started=$SECONDS outcome=passed
  nice -n "${niceness:-0}" ./run "$@" >"$full_logs/$1.log" 2>&1 </dev/null || outcome="FAILED: see $full_logs/$1.log"
  printf '%-14s %3d min  %s\n' "$1" $(((SECONDS - started + 30) / 60)) "$outcome" | tee --append "$full_logs/summary.txt"
}

when_idle() { niceness=19 logged "$@"; }

test_full() {
  local task
  need_root
  # Two tasks must not install the same thing at once.
  (need_libtorch)
  rm -rf "$full_logs" && mkdir -p "$full_logs"
  # Ctrl-C does not reach what runs in the background.
  trap 'trap - INT TERM && kill 0' INT TERM

  when_idle test-missions --modelled 2 --network 0 &
  for task in test-system test-camera test-servos test-arm bench-stop test-mujoco; do logged $task; done
  # These replace the program that the tasks above use.
  for task in test-rules test-wheel test-install; do when_idle $task; done &
  logged test-slow
  wait

  echo "all of them took $((SECONDS / 60)) min"
  ! grep --quiet FAILED "$full_logs/summary.txt"
}
