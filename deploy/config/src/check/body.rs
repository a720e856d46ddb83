//! A robot that cannot walk, grasp or stow.

use anyhow::Result;
use clutch_control::MissionConfig;
use clutch_control::body::so101::Unreachable;
use clutch_control::body::spotmicro::{ArmTarget, BodyProblem, JOINT_NAMES, JointExcess, LegMotion};
use clutch_control::body::{ArmKind, BaseKind, BodyConfig};

use crate::Config;
use crate::source::Source;

/// The body's points may be this many metres beyond `radius_m`. The planner keeps a wider gap than this.
const RADIUS_TOLERANCE: f64 = 0.02;

pub(super) fn check(source: &Source, config: &Config, body: &BodyConfig, mission: &MissionConfig) -> Result<()> {
    let spotmicro = match &config.robot.wiring {
        Some(wiring) => body.spotmicro.clone().within_travel_of(&wiring.channels),
        None => body.spotmicro.clone(),
    };
    let legs = if body.base == BaseKind::SpotMicro { spotmicro.check_legs() } else { Ok(()) };
    let arm = match body.arm {
        ArmKind::Sprung => {
            spotmicro.check_arm(mission.reach, body.posture()).map_err(|problem| describe(problem, mission.reach))
        }
        ArmKind::So101 => {
            body.so101.check(mission.reach, body.posture()).map_err(|target| describe_so101(target, mission.reach))
        }
        ArmKind::Remote => Ok(()),
    };
    if let Err((key, text)) = legs.map_err(|problem| describe(problem, mission.reach)).and(arm) {
        return Err(source.error_at(&key, text));
    }
    if let Some(pockets) = body.pockets() {
        source.require(
            usize::from(mission.pockets) <= pockets.len(),
            "mission.pockets",
            format_args!("`pockets` is more than the {} that the basket has; lower it", pockets.len()),
        )?;
    }
    if let Some([first, second]) = body.find_overlapping_pockets(config.egg_width) {
        let problem = format!("pockets {} and {} are less than an egg apart; check both", first + 1, second + 1);
        return Err(source.error_at("arm.pockets_m", problem));
    }
    source.require(
        mission.radius + RADIUS_TOLERANCE >= body.radius(),
        "mission.radius_m",
        format_args!("the robot does not fit into `radius_m` under [mission]; make that {:.2} or more", body.radius()),
    )
}

pub(super) fn check_jaws_close(source: &Source, config: &Config) -> Result<()> {
    let least_gap = *config.robot.body.spotmicro.jaw_gaps().start();
    source.require(
        least_gap < config.egg_width,
        "servos.jaws.limits_deg",
        format_args!("the jaws close only to {:.0} mm, and hold no egg; calibrate that servo again", 1e3 * least_gap),
    )
}

fn describe_so101(target: Unreachable, reach: f64) -> (String, String) {
    let (key, task) = match target {
        Unreachable::Egg => ("mission.reach_m", format!("the floor {reach} m ahead")),
        Unreachable::Pocket(index) => ("arm.pockets_m", format!("pocket {}", index + 1)),
        Unreachable::Rest => ("feetech.ranges", "the pose in which it is carried".into()),
    };
    (
        key.into(),
        format!(
            "the arm does not get to {task}; check `{key}` and `arm.deck_m`, or run `clutch calibrate servos so101`"
        ),
    )
}

/// The key to quote, and the problem with its remedy.
fn describe(problem: BodyProblem, reach: f64) -> (String, String) {
    let (key, text) = match problem {
        BodyProblem::SwingTooShort { min_seconds } => (
            "gait.period_s",
            format!("a foot has under {min_seconds} s for its swing; lengthen `period_s`, or lower `duty`"),
        ),
        BodyProblem::GaitTooHigh { max_height } => (
            "body.links_m",
            format!("the legs are too short for the gait; check `links_m`, or lower its `height_m` to {max_height:.3}"),
        ),
        BodyProblem::MeasuredTooHigh { max_height } => {
            ("body.height_m", format!("the hips cannot be higher than the legs' {max_height:.3} m; measure again"))
        }
        BodyProblem::Unbalanced => {
            ("gait.stance_m", "the body is not over its feet; check `stance_m` and `hips_m`".into())
        }
        BodyProblem::FeetCollide => {
            ("gait.speed_m_s", "a step puts one foot on another; lower the gait's speed, or check `hips_m`".into())
        }
        BodyProblem::JointsTooSlow { min_speed } => (
            "body.joint_speed_deg_s",
            format!("the gait needs joints of {:.0}° a second; choose a slower gait", min_speed.to_degrees()),
        ),
        BodyProblem::JawsTooNarrow { opening, min_opening } => (
            "arm.pinion_m",
            format!(
                "the jaws open to {:.0} mm, and need {:.0}; check `pinion_m` and their limits",
                1e3 * opening,
                1e3 * min_opening
            ),
        ),
        BodyProblem::FootOutOfReach { motion, excess } => {
            let task = match motion {
                LegMotion::Stand => "the legs cannot stand at the gait's height",
                LegMotion::Step => "the legs cannot take the gait's steps",
                LegMotion::Lie => "the legs cannot lay the body down",
            };
            return out_of_reach(task, excess, "body.links_m");
        }
        BodyProblem::JawsOutOfReach { target, excess } => {
            let (task, key) = match target {
                ArmTarget::Egg => (format!("the arm does not get to the floor {reach} m ahead"), "arm.links_m"),
                ArmTarget::OffsetEgg => ("the arm cannot make up for its offset".into(), "arm.offset_m"),
                ArmTarget::Pocket(index) => (format!("the arm does not get to pocket {}", index + 1), "arm.pockets_m"),
                ArmTarget::Rest => ("the arm cannot fold up".into(), "arm.links_m"),
            };
            return out_of_reach(&task, excess, key);
        }
    };
    (key.into(), text)
}

/// A joint's limit is blamed if there is one in the way, and else the dimensions under `key`.
fn out_of_reach(task: &str, excess: Option<JointExcess>, key: &str) -> (String, String) {
    let Some(JointExcess { joint, angle }) = excess else {
        return (key.into(), format!("{task}; check `{key}` and the other dimensions"));
    };
    let name = JOINT_NAMES[joint];
    let text =
        format!("{task}, since {name} would have to turn to {:.0}°; calibrate that servo again", angle.to_degrees());
    (format!("servos.{name}.limits_deg"), text)
}
