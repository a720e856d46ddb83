//! The robot's own arm, as its camera sees it.

use clutch_dataset::synthetic::Colour;
use glam::{Quat, Vec3, Vec3A};

use super::{BACKGROUND, Material, Ovoid};
use crate::skeleton::ArmSkeleton;

const PLASTIC: Colour = Colour::new(0.16, 0.2, 0.3);
const FOAM: Colour = Colour::new(0.1, 0.1, 0.11);
// All of these are in metres.
const LINK_RADIUS: f32 = 0.011;
const FINGER_RADIUS: f32 = 0.005;
const HAND_BELOW_WRIST: f32 = 0.012;
const HAND_RADII: Vec3A = Vec3A::new(0.016, 0.05, 0.0115);
const PAD_RADII: Vec3A = Vec3A::new(0.025, 0.004, 0.014);
const SO101_LINK_RADIUS: f32 = 0.024;
const SO101_PALM_RADIUS: f32 = 0.033;
const SO101_FINGER_RADIUS: f32 = 0.01;
const SO101_PAD_RADII: Vec3A = Vec3A::new(0.011, 0.005, 0.015);

/// Adds the arm's parts to a scene.
pub(crate) fn add_arm(arm: &ArmSkeleton, objects: &mut Vec<Ovoid>) {
    match arm.palm {
        None => add_sprung_arm(arm, objects),
        Some(palm) => add_so101(arm, palm, objects),
    }
}

fn add_so101(arm: &ArmSkeleton, palm: Vec3A, objects: &mut Vec<Ovoid>) {
    for [from, to] in [arm.shoulder, arm.elbow, arm.wrist, palm].array_windows() {
        objects.push(Ovoid::rod(*from, *to, SO101_LINK_RADIUS, PLASTIC, BACKGROUND));
    }
    objects.push(Ovoid::new(
        palm,
        Vec3A::splat(SO101_PALM_RADIUS),
        Quat::IDENTITY,
        Material::Plain(PLASTIC),
        BACKGROUND,
    ));
    let across = (arm.left_pad - arm.right_pad).normalize_or(Vec3A::Y);
    let rotation = Quat::from_rotation_arc(Vec3::Y, across.into());
    for (pad, outwards) in [(arm.left_pad, across), (arm.right_pad, -across)] {
        let [root, tip] = [palm + outwards * SO101_LINK_RADIUS, pad + outwards * SO101_FINGER_RADIUS];
        objects.push(Ovoid::rod(root, tip, SO101_FINGER_RADIUS, PLASTIC, BACKGROUND));
        objects.push(Ovoid::new(pad, SO101_PAD_RADII, rotation, Material::Plain(FOAM), BACKGROUND));
    }
}

fn add_sprung_arm(arm: &ArmSkeleton, objects: &mut Vec<Ovoid>) {
    objects.push(Ovoid::rod(arm.shoulder, arm.elbow, LINK_RADIUS, PLASTIC, BACKGROUND));
    objects.push(Ovoid::rod(arm.elbow, arm.wrist, LINK_RADIUS, PLASTIC, BACKGROUND));
    let rotation = Quat::from_rotation_arc(Vec3::Y, (arm.left_pad - arm.right_pad).normalize().into());
    let hand = arm.wrist - Vec3A::Z * HAND_BELOW_WRIST;
    objects.push(Ovoid::new(hand, HAND_RADII, rotation, Material::Plain(PLASTIC), BACKGROUND));
    for pad in [arm.left_pad, arm.right_pad] {
        objects.push(Ovoid::rod(pad.with_z(hand.z), pad, FINGER_RADIUS, PLASTIC, BACKGROUND));
        objects.push(Ovoid::new(pad, PAD_RADII, rotation, Material::Plain(FOAM), BACKGROUND));
    }
}
