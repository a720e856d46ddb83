//! The checks of the servos, and of the chips beside them.

use clutch_control::body::{ArmKind, BaseKind, BatteryThresholds};
use clutch_control::drivers::feetech::{ARM_SERVOS, Servo, setup};
use clutch_control::{Fault, SharedServoBus};

use super::System;
use super::finding::{Finding, Severity};
use crate::config::RobotConfig;

/// A servo switches itself off at 70 °C.
const WARM_CELSIUS: i32 = 55;

pub(super) fn i2c(system: &System) -> Vec<Finding> {
    let Ok(config) = system.config() else { return Vec::new() };
    let robot = &config.robot;
    let header_bus = system.platform.jetson().and_then(|jetson| jetson.header_bus).map(|bus| format!("/dev/i2c-{bus}"));
    let Some(wiring) = &robot.wiring else {
        let hint = header_bus.map(|bus| format!(" (pins 3 and 5 are {bus})")).unwrap_or_default();
        let remedy = format!("set its bus as `i2c` under [body]{hint}");
        return vec![match robot.body.base {
            _ if !robot.hobby_servos().is_empty() => Finding::fault("no servo board is known", remedy),
            BaseKind::LeKiwi => {
                Finding::warning("no IMU is known, so the heading drifts wherever the wheels slip", remedy)
            }
            _ if robot.has_servos() => Finding::ok("[body] names no bus"),
            _ => Finding::ok(format!("[body] names no bus, so no servo is driven{hint}")),
        }];
    };
    if !system.platform.path(&wiring.bus).exists() {
        let remedy = match header_bus {
            Some(bus) => format!("pins 3 and 5 of this board are {bus}; set that as `i2c` under [body]"),
            None => "`sudo modprobe i2c-dev`, or name another as `i2c` under [body]".into(),
        };
        return vec![Finding::fault(format!("{} is not there", wiring.bus.display()), remedy)];
    }

    let probe = wiring.probe();
    let answers = |chip: &str, address: u8| Finding::ok(format!("the {chip} answers at {address:#04x}"));
    let thresholds = robot.body.spotmicro.battery_thresholds;
    let to_battery = |volts: Option<f64>| {
        volts.map_or(Finding::ok("there is no battery monitor"), |volts| battery(volts, thresholds))
    };
    let chips = [
        robot.servo_board().map(|_| probe.servos.map(|()| answers("servo board", wiring.servo_address))),
        (robot.body.base != BaseKind::Remote).then(|| probe.imu.map(|()| answers("IMU", wiring.imu_address))),
        (robot.body.base == BaseKind::SpotMicro).then(|| probe.volts.map(to_battery)),
    ];
    chips.into_iter().flatten().map(or_fault).collect()
}

fn or_fault(finding: Result<Finding, impl std::fmt::Display>) -> Finding {
    finding.unwrap_or_else(|error| Finding::from_error(Severity::Fault, error))
}

fn battery(volts: f64, thresholds: BatteryThresholds) -> Finding {
    let found = format!("the battery has {volts:.2} V");
    if volts < thresholds.empty_volts {
        Finding::fault(found, "switch it on, or charge it")
    } else if volts < thresholds.low_volts {
        Finding::warning(found, "charge it")
    } else {
        Finding::ok(found)
    }
}

pub(super) fn servos(system: &System) -> Vec<Finding> {
    let Ok(config) = system.config() else { return Vec::new() };
    let robot = &config.robot;
    let mut findings = Vec::new();
    if robot.servo_board().is_some() {
        let count = robot.hobby_servos().len();
        findings
            .push(or_fault(robot.check_hobby_servos().map(|()| Finding::ok(format!("all {count} are calibrated")))));
    }
    if robot.body.arm == ArmKind::So101 {
        findings.push(or_fault(robot.check_so101().map(|()| Finding::ok("the SO-101 is calibrated"))));
    }
    if !robot.bus_servos().is_empty() {
        findings.extend(servo_bus(robot).unwrap_or_else(|error| vec![Finding::from_error(Severity::Fault, error)]));
    }
    findings
}

fn servo_bus(robot: &RobotConfig) -> anyhow::Result<Vec<Finding>> {
    let link = robot.require_link()?;
    anyhow::ensure!(
        link.port.exists(),
        "{} is not there; plug the servos' board in, or mend `port` under [feetech]",
        link.port.display()
    );
    let Some(bus) = link.open_if_unused()? else {
        return Ok(vec![Finding::ok("a controller has their bus, and `clutch status` shows any fault that it finds")]);
    };
    let mut volts = None;
    let mut findings: Vec<_> =
        robot.bus_servos().into_iter().map(|servo| or_fault(bus_servo(robot, &bus, servo, &mut volts))).collect();
    if robot.body.base == BaseKind::LeKiwi {
        findings.extend(volts.map(|volts| battery(volts, robot.body.lekiwi.battery_thresholds)));
    }
    Ok(findings)
}

/// It notes the voltage that the servo has.
fn bus_servo(
    robot: &RobotConfig,
    bus: &SharedServoBus,
    servo: Servo,
    volts: &mut Option<f64>,
) -> Result<Finding, Fault> {
    let feedback = setup::inspect(bus, servo)?;
    *volts = Some(feedback.volts);
    if let Some(joint) = ARM_SERVOS.iter().position(|&other| other == servo).filter(|_| robot.has_so101_ranges) {
        robot.body.so101.calibration[joint].check_stored(joint, bus)?;
    }
    let found = format!("{servo} answers, at {} °C", feedback.celsius);
    Ok(if feedback.celsius < WARM_CELSIUS { Finding::ok(found) } else { Finding::warning(found, "let it cool") })
}
