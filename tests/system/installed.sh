# shellcheck shell=bash
# How `./run test-system` sets both packages up in a bare system, as the owner of a robot with no network would.
cd /root || exit
dpkg --install ./*.deb
{ clutch finetune set --out tuned.onnx 2>&1 || true; } | grep 'run .clutch libtorch install.'
clutch libtorch install --from wheels
