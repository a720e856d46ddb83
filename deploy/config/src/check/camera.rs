//! A camera that cannot be, or that does not see what the robot must see.

use anyhow::Result;
use clutch_geometry::Point;
use clutch_perception::View;

use crate::Config;
use crate::source::Source;

/// The robot's own parts may cover this share of the picture.
const MAX_OWN_SHARE: f64 = 0.5;
/// A mission must see the floor this many metres beyond its reach, where its last steps to an egg begin.
const MIN_VIEW_BEYOND_REACH: f64 = 0.25;

pub(super) fn check(source: &Source, view: &View, config: &Config) -> Result<()> {
    if let Some(flaw) = view.intrinsics().find_flaw() {
        return Err(source.error_at("camera", format_args!("this is no real lens, since {flaw}; calibrate it again")));
    }
    source.require(
        view.own_share() <= MAX_OWN_SHARE,
        "mount.own_parts",
        format_args!(
            "`own_parts` covers {:.0}% of the picture; outline only the robot, in shares of the width and height",
            100.0 * view.own_share()
        ),
    )?;
    source.require(
        view.sees_floor(),
        "mount.pitch_deg",
        "the camera sees no floor; `pitch_deg` is its tilt downwards",
    )?;
    let Some(pen) = &config.pen else { return Ok(()) };

    let mission = &config.mission;
    for distance in [mission.reach, mission.reach + MIN_VIEW_BEYOND_REACH] {
        let egg = Point::new(distance, 0.0, config.egg_width / 2.0);
        let (key, remedy) = if view.is_in_image(egg) {
            ("mount.own_parts", "the robot's own parts hide it")
        } else {
            ("mount.pitch_deg", "check the camera's tilt and place, and `reach_m` under [mission]")
        };
        source.require(
            view.sees(egg),
            key,
            format_args!("the camera cannot see an egg {distance:.2} m ahead; {remedy}"),
        )?;
    }
    source.require(
        mission.blind_spots.are_safe(mission.radius),
        "camera",
        "the camera cannot see the whole of a hen that stands just ahead; point it forwards, or take a wider lens",
    )?;
    source.require(
        pen.markers.is_empty() || view.sees_walls(),
        "mount.pitch_deg",
        "the camera looks down too steeply to see a marker; tilt it up",
    )
}
