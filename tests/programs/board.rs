//! `clutch doctor`, `init` and `status`, on file trees that mirror Jetsons.

use std::process::Command;
use std::sync::mpsc;

use clutch_bus::{Bus, CMD_VEL};
use clutch_tests::{Desk, PATIENCE, Running, ends_with, free_endpoint, webcam_robot};
use serde_json::Value;

/// Healthy, but in a weak power mode.
const XAVIER_NX: [(&str, &str); 10] = [
    ("proc/device-tree/model", "NVIDIA Jetson Xavier NX Developer Kit\0"),
    ("proc/device-tree/compatible", "nvidia,p3509-0000+p3668-0000\0nvidia,tegra194\0"),
    ("etc/nv_tegra_release", "# R35 (release), REVISION: 6.4, GCID: 1, BOARD: t186ref, EABI: aarch64\n"),
    (
        "etc/nvpmodel.conf",
        "< POWER_MODEL ID=3 NAME=MODE_10W_2CORE >\n< POWER_MODEL ID=6 NAME=MODE_20W_2CORE >\n< POWER_MODEL ID=8 NAME=MODE_20W_6CORE >\n",
    ),
    ("var/lib/nvpmodel/status", "pmode:0003 fmode:quiet"),
    ("proc/meminfo", "MemTotal: 7000000 kB\nMemAvailable: 5000000 kB\n"),
    ("sys/class/thermal/thermal_zone1/type", "GPU-therm\n"),
    ("sys/class/thermal/thermal_zone1/temp", "41500\n"),
    ("sys/class/thermal/thermal_zone4/type", "PMIC-Die\n"),
    ("sys/class/thermal/thermal_zone4/temp", "100000\n"),
];

/// In its best power mode, but hot, short of memory, off the network, and with zenoh's port open to all.
const ORIN_NANO: [(&str, &str); 11] = [
    ("proc/device-tree/model", "NVIDIA Jetson Orin Nano Engineering Reference Developer Kit Super\0"),
    ("proc/device-tree/compatible", "nvidia,p3768-0000+p3767-0005-super\0nvidia,p3767-0005\0nvidia,tegra234\0"),
    (
        "etc/nv_tegra_release",
        "# R36 (release), REVISION: 5.0, GCID: 1, BOARD: generic, EABI: aarch64\n# KERNEL_VARIANT: oot\n",
    ),
    (
        "etc/nvpmodel.conf",
        "< POWER_MODEL ID=0 NAME=15W >\n< POWER_MODEL ID=1 NAME=25W >\n< POWER_MODEL ID=2 NAME=MAXN_SUPER >\n",
    ),
    ("var/lib/nvpmodel/status", "pmode:0002"),
    ("proc/meminfo", "MemAvailable: 150000 kB\n"),
    (
        "proc/net/tcp",
        "sl local_address rem_address st\n0: 00000000:1D17 00000000:0000 0A\n1: 0100007F:2694 00000000:0000 0A\n",
    ),
    ("run/systemd/timesync/other", ""),
    ("sys/class/thermal/thermal_zone1/type", "gpu-thermal\n"),
    ("sys/class/thermal/thermal_zone1/temp", "92000\n"),
    ("sys/class/thermal/thermal_zone2/type", "cv0-thermal\n"),
];

fn mirror(desk: &Desk, files: &[(&str, &str)]) {
    files.iter().for_each(|(name, text)| desk.write(format!("root/{name}"), text));
}

/// A file that hangs whoever reads it.
fn hang(desk: &Desk, name: &str) {
    std::fs::remove_file(desk.path("root").join(name)).ok();
    ends_with(0, Command::new("mkfifo").arg(desk.path("root").join(name)));
}

/// Each finding on one line. Whatever is not well has a remedy.
fn doctor(desk: &Desk, words: &str) -> String {
    let findings = ends_with(1, desk.clutch(&format!("doctor --json {words}")).env("CUDA_VISIBLE_DEVICES", "")).json();
    assert!(findings.iter().all(|finding| (finding["status"] == "ok") == finding["remedy"].is_null()), "{findings:?}");
    let line = |finding: &Value| {
        ["check", "status", "found", "remedy"].map(|key| finding[key].as_str().unwrap_or("")).join("|")
    };
    findings.iter().map(line).collect::<Vec<_>>().join("\n")
}

#[track_caller]
fn assert_all_in(report: &str, parts: &[&str]) {
    parts.iter().for_each(|part| assert!(report.contains(part), "no {part:?} in:\n{report}"));
}

#[test]
fn the_doctor_knows_a_xavier_nx_and_its_bus() {
    let desk = Desk::default();
    mirror(&desk, &XAVIER_NX);
    desk.write("root/etc/clutch/robot.toml", "[body]\ni2c = '/dev/i2c-77'");
    assert_all_in(
        &doctor(&desk, "--seconds 110"),
        &[
            "board|ok|NVIDIA Jetson Xavier NX Developer Kit, JetPack 5 (R35.6.4)|",
            "gpu|fault|",
            "memory|ok|5120 MB",
            "power|warning|MODE_10W_2CORE|`sudo nvpmodel -m 8`",
            "temperature|ok|GPU-therm is at 42",
            "network|ok|",
            "configuration|warning|",
            "i2c|fault|/dev/i2c-77 is not there|pins 3 and 5 of this board are /dev/i2c-8",
            "servos|fault|",
            "model|ok|bundled runs on cpu",
            "libtorch|ok|training runs on cpu",
        ],
    );
}

#[test]
fn the_doctor_finds_an_orin_s_troubles_and_outlasts_a_driver_that_hangs() {
    let desk = Desk::default();
    mirror(&desk, &ORIN_NANO);
    hang(&desk, "sys/class/thermal/thermal_zone2/temp");
    desk.write("wrong.toml", "\n[mision]");
    desk.write("torn.onnx", "half");
    assert_all_in(
        &doctor(&desk, "--seconds 110 --config wrong.toml --model torn.onnx"),
        &[
            "JetPack 6 (R36.5.0)",
            "memory|fault|153 MB",
            "power|ok|MAXN_SUPER",
            "temperature|fault|gpu-thermal is at 92",
            "clock|warning|",
            "network|fault|port 7447",
            "configuration|fault|wrong.toml: line 2",
            "did you mean `mission`?",
            "model|fault|torn.onnx",
        ],
    );
    hang(&desk, "sys/class/thermal/thermal_zone1/temp");
    assert_all_in(&doctor(&desk, "--seconds 3"), &["temperature|fault|there was no answer in 3 s", "power|ok|"]);
}

#[test]
fn init_writes_the_system_s_configuration_once_and_state_then_follows_it() {
    let desk = Desk::default();
    desk.write("root/etc/clutch/.keep", "");
    assert!(ends_with(0, &mut desk.clutch("init")).out.ends_with("root/etc/clutch/robot.toml\n"));
    ends_with(0, &mut desk.clutch("init --check"));
    assert!(ends_with(1, &mut desk.clutch("init")).log.contains("is there already, and is kept"));
    desk.write("other.onnx", include_bytes!("../fixtures/model-v1.onnx"));
    ends_with(0, &mut desk.clutch("model use --force other.onnx"));
    assert!(desk.path("root/var/lib/clutch/models/in-use.json").exists() && !desk.path("state").exists());
}

#[test]
fn a_hot_robot_says_so_and_halves_its_frame_rate_and_its_speed() {
    let (desk, endpoint) = (webcam_robot(), free_endpoint());
    let status = || desk.clutch(&format!("status --json --connect {endpoint}"));
    assert!(ends_with(1, &mut status()).log.contains("nothing answers at"));
    mirror(&desk, &XAVIER_NX);
    let robot = Running::start(&mut desk.clutch(&format!("run --config robot.toml --listen {endpoint}")));
    let (bus, (sender, twists)) = (Bus::open(None, Some(endpoint.parse().unwrap())).unwrap(), mpsc::channel());
    let _subscriber = bus.subscribe(&CMD_VEL, move |twist| sender.send(twist).unwrap_or(())).unwrap();
    // Of the next moving ticks, as a share of the limits of 0.1 m/s and 0.6 rad/s.
    let effort = || {
        twists.try_iter().for_each(drop);
        let all = (0..6000).map(|_| twists.recv_timeout(PATIENCE).unwrap());
        let efforts = all.map(|twist| (twist.linear.x.abs() / 0.1).max(twist.angular.z.abs() / 0.6));
        efforts.filter(|&effort| effort > 0.0).take(10).fold(0.0, f64::max)
    };
    // A busy machine may miss a report.
    let health = |pace: f64| {
        let outputs = (0..40).map(|_| status().output().unwrap()).filter(|output| output.status.success());
        let halves = outputs.map(|output| {
            serde_json::Deserializer::from_slice(&output.stdout).into_iter().map(Result::unwrap).collect::<Vec<Value>>()
        });
        halves.filter(|halves| halves[0]["pace"] == pace && halves[0]["state"] == "clear").nth(1).expect("it reports")
    };
    let (cool, full) = (health(1.0), effort());
    assert!(
        cool[0]["temperature_c"] == 41.5 && cool[0]["engine"].is_string() && cool[1]["rate_hz"].as_f64() > Some(0.0),
        "{cool:?}"
    );

    desk.write("root/sys/class/thermal/thermal_zone1/temp", "94000");
    robot.line_with("keeping to 50%");
    let (hot, slow) = (health(0.5), effort());
    assert!(
        hot[0]["rate_hz"].as_f64() < Some(14.0) && full > 0.55 && slow > 0.0 && slow < 0.505,
        "{full} {slow} {hot:?}"
    );
    desk.write("root/sys/class/thermal/thermal_zone1/temp", "60000");
    robot.line_with("has cooled");
}
