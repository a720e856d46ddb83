//! The checks of what is plugged in.

use clutch_perception::{CameraSurvey, Device, Lens};

use super::Verdict::{Fault, Warning};
use super::{Finding, Patient};

pub(super) fn cameras(patient: &Patient) -> Vec<Finding> {
    let settings = patient.config().map(|config| config.capture.clone()).unwrap_or_default();
    if let Device::GStreamer(_) = settings.device {
        let is_there = std::process::Command::new("gst-launch-1.0").arg("--version").output().is_ok();
        let finding = Finding::ok("a GStreamer pipeline, which only `clutch perceive` tries");
        return vec![finding.unless(!is_there, Fault, "install gstreamer1.0-tools")];
    }
    let surveys = settings.survey();
    if surveys.is_empty() {
        let remedy = "plug one in, or give a CSI camera as `gstreamer` under [capture]";
        return vec![Finding::ok("there is none").unless(true, Fault, remedy)];
    }
    // A second camera that cannot be used keeps nothing from working.
    let verdict = if surveys.iter().any(Result::is_ok) { Warning } else { Fault };
    let described = |camera: CameraSurvey| {
        let is_slow = camera.chosen.rate.is_some_and(|rate| rate < settings.rate.min(10.0));
        let found = format!("{}: {} (it has {})", camera.path.display(), camera.chosen, offer(&camera));
        Finding::ok(found).unless(is_slow, Warning, "the robot needs 10 frames a second; choose a smaller `resolution`")
    };
    surveys.into_iter().map(|survey| survey.map_or_else(|error| Finding::of(verdict, error), described)).collect()
}

/// Its sizes, each once, by format.
fn offer(camera: &CameraSurvey) -> String {
    let formats = camera.modes.chunk_by(|a, b| a.format == b.format).map(|modes| {
        (modes[0].format.clone(), modes.iter().map(|mode| mode.size.to_string()).collect::<Vec<_>>().join(" "))
    });
    let formats: Vec<(String, String)> = formats.collect();
    let alike = formats.chunk_by(|a, b| a.1 == b.1).map(|alike| {
        format!("{} at {}", alike.iter().map(|(name, _)| name.as_str()).collect::<Vec<_>>().join(", "), alike[0].1)
    });
    Some(alike.collect::<Vec<_>>().join(" and ")).filter(|all| !all.is_empty()).unwrap_or("any size".into())
}

pub(super) fn calibration(patient: &Patient) -> Vec<Finding> {
    let Ok(config) = patient.config() else { return Vec::new() };
    let remedy = "run `clutch calibrate camera`, and then `clutch calibrate mount`";
    let camera = config.capture.survey().into_iter().find_map(Result::ok).map(|camera| camera.chosen.size);
    vec![match config.rig.as_ref().map(|rig| rig.lens) {
        None => Finding::ok("there is none, so no egg gets a position").unless(true, Warning, remedy),
        Some(lens @ Lens::Calibrated(intrinsics)) => {
            let [width, height] = intrinsics.resolution();
            let given = camera.map(|size| format!(", and the camera gives {size}")).unwrap_or_default();
            let is_misfit = camera.is_some_and(|size| lens.for_size(size).is_none());
            Finding::ok(format!("it is for {width}x{height}{given}")).unless(is_misfit, Fault, remedy)
        }
        Some(_) => {
            Finding::ok("only a field of view, so positions are rough").unless(config.pen.is_some(), Warning, remedy)
        }
    }]
}

pub(super) fn i2c(patient: &Patient) -> Vec<Finding> {
    let Ok(config) = patient.config() else { return Vec::new() };
    let header = patient.board.jetson().and_then(|jetson| jetson.header_bus).map(|bus| format!("/dev/i2c-{bus}"));
    let Some(wiring) = &config.robot.wiring else {
        let hint = header.map(|bus| format!(" (pins 3 and 5 are {bus})")).unwrap_or_default();
        return vec![Finding::ok(format!("[body] names no bus, so no servo is driven{hint}"))];
    };
    if !patient.board.path(&wiring.bus).exists() {
        let remedy = header.map_or("`sudo modprobe i2c-dev`, or name another as `i2c` under [body]".into(), |bus| {
            format!("pins 3 and 5 of this board are {bus}; set that as `i2c` under [body]")
        });
        return vec![Finding::ok(format!("{} is not there", wiring.bus.display())).unless(true, Fault, remedy)];
    }
    let (probe, [low, empty]) = (wiring.probe(), config.robot.body.volts);
    let answered = |part: &str, address: u8| Finding::ok(format!("the {part} answers at {address:#04x}"));
    let charge = |volts: Option<f64>| match volts {
        None => Finding::ok("there is no battery monitor"),
        Some(volts) => Finding::ok(format!("the battery has {volts:.2} V"))
            .unless(volts < low, Warning, "charge it")
            .unless(volts < empty, Fault, "switch it on, or charge it"),
    };
    let parts = [
        probe.servos.map(|()| answered("servo board", wiring.servo_address)),
        probe.imu.map(|()| answered("IMU", wiring.imu_address)),
        probe.volts.map(charge),
    ];
    parts.into_iter().map(|part| part.unwrap_or_else(|fault| Finding::of(Fault, fault))).collect()
}

pub(super) fn servos(patient: &Patient) -> Vec<Finding> {
    let config = patient.config().ok().filter(|config| config.robot.wiring.is_some());
    Vec::from_iter(config.map(|config| match config.robot.check(config.errand.reach) {
        Ok(()) => Finding::ok("all 16 are calibrated"),
        Err(error) => Finding::of(Fault, error),
    }))
}
