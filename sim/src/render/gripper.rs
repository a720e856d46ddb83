//! The robot's own arm, as its camera sees it.

use clutch_sketch::Colour;
use glam::{Quat, Vec3A};

use super::{Ovoid, Skin};

const PLASTIC: Colour = Colour::new(0.16, 0.2, 0.3);
const FOAM: Colour = Colour::new(0.1, 0.1, 0.11);

/// Adds an arm to a scene, by its shoulder, elbow and wrist, and the middles of its jaws' pads.
pub(crate) fn build([shoulder, elbow, wrist]: [Vec3A; 3], pads: [Vec3A; 2], things: &mut Vec<Ovoid>) {
    things.extend([[shoulder, elbow], [elbow, wrist]].map(|ends| Ovoid::rod(ends, 0.011, PLASTIC, 0)));
    let turn = Quat::from_rotation_arc(glam::Vec3::Y, (pads[0] - pads[1]).normalize().into());
    things.push(Ovoid::new(wrist - Vec3A::Z * 0.012, Vec3A::new(0.016, 0.05, 0.0115), turn, Skin::Plain(PLASTIC), 0));
    for pad in pads {
        things.push(Ovoid::rod([pad.with_z(wrist.z - 0.012), pad], 0.005, PLASTIC, 0));
        things.push(Ovoid::new(pad, Vec3A::new(0.025, 0.004, 0.014), turn, Skin::Plain(FOAM), 0));
    }
}
