//! A hen in the round.

use clutch_sketch::{Colour, Dice, Noise, Throw, vec2};
use glam::{Quat, Vec2, Vec3A};

use super::{Ovoid, Skin};

const PLUMAGE: [[u8; 3]; 6] =
    [[176, 92, 42], [150, 68, 34], [206, 146, 78], [240, 236, 226], [232, 222, 200], [70, 64, 66]];
const COMB: Colour = Colour::new(0.82, 0.14, 0.14);
const HORN: Colour = Colour::new(0.86, 0.7, 0.36);
/// From her feet to her comb, in metres. All other lengths here are shares of it.
const HEIGHT: f32 = 0.34;

#[derive(Clone, Copy, Debug)]
pub(crate) struct HenLooks {
    plumage: Colour,
    pattern: Noise,
    contrast: f32,
}

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct HenPose {
    pub(crate) feet: Vec2,
    pub(crate) heading: f32,
    /// From 0, head up, to 1, beak at the ground.
    pub(crate) pecking: f32,
    /// From -1 to 1: how far one foot is ahead of the other.
    pub(crate) stride: f32,
    /// From 0, standing, to 1, on the floor.
    pub(crate) sitting: f32,
}

impl HenLooks {
    pub(crate) fn random(dice: &mut Dice) -> Self {
        let pattern = Noise::grain(dice, vec2(0.035, 0.008), 0.0);
        Self { plumage: dice.pick(&PLUMAGE) * dice.tint(0.04), pattern, contrast: dice.between(0.15, 0.3) }
    }

    /// Adds her parts to a scene.
    pub(crate) fn build(&self, pose: HenPose, owner: u16, things: &mut Vec<Ovoid>) {
        let (facing, sunk) = (Quat::from_rotation_z(pose.heading), 0.22 * pose.sitting);
        // Forward, to her left and up.
        let at = |x: f32, y: f32, z: f32| Vec3A::from(pose.feet.extend(0.0)) + facing * Vec3A::new(x, y, z) * HEIGHT;
        let mut lump = |centre: Vec2, side: f32, radii: [f32; 3], rise: f32, skin: Skin| {
            let (centre, turn) = (at(centre.x, side, centre.y - sunk), facing * Quat::from_rotation_y(-rise));
            things.push(Ovoid::new(centre, Vec3A::from(radii) * HEIGHT, turn, skin, owner));
        };
        let feathers = |shade: f32| Skin::Feathers(self.plumage * shade, self.pattern, self.contrast);
        lump(vec2(0.0, 0.44), 0.0, [0.31, 0.21, 0.22], -0.25 * pose.pecking, feathers(1.0));
        lump(vec2(-0.22, 0.52), 0.0, [0.18, 0.13, 0.13], -0.7, feathers(0.92));
        for side in [-1.0, 1.0] {
            lump(vec2(-0.04, 0.46), 0.16 * side, [0.22, 0.07, 0.12], 0.2, feathers(0.84));
            lump(vec2(0.02 * side * pose.stride, 0.26), 0.09 * side, [0.1, 0.07, 0.075], 1.5, feathers(0.8));
        }
        for quill in (0..7u8).map(f32::from) {
            let (rise, side) = (1.85 + 0.13 * quill - 0.2 * pose.pecking, 0.012 * quill * (quill * 2.4).sin());
            let shade = 0.72 + 0.15 * (quill * 4.0).sin();
            lump(vec2(-0.25, 0.5) + Vec2::from_angle(rise) * 0.16, side, [0.19, 0.03, 0.04], rise, feathers(shade));
        }
        let (shoulder, lean, nod) = (vec2(0.18, 0.5), 1.3 - 2.3 * pose.pecking, -1.1 * pose.pecking);
        let head = shoulder + Vec2::from_angle(lean) * 0.37;
        for (along, radius) in [(0.15, 0.135), (0.45, 0.1), (0.72, 0.072)] {
            lump(shoulder.lerp(head, along), 0.0, [0.15, radius, radius], lean, feathers(1.06));
        }
        let on_head = |x: f32, y: f32| head + Vec2::from_angle(nod).rotate(vec2(x, y));
        lump(head, 0.0, [0.06, 0.045, 0.052], nod, feathers(1.0));
        lump(on_head(0.07, -0.005), 0.0, [0.04, 0.014, 0.013], nod - 0.25, Skin::Plain(HORN));
        for (x, y) in [(-0.03, 0.06), (-0.005, 0.072), (0.02, 0.07), (0.042, 0.052)] {
            lump(on_head(x, y), 0.0, [0.032, 0.01, 0.015], nod + 1.7 - 6.0 * x, Skin::Plain(COMB));
        }
        for side in [-1.0, 1.0] {
            lump(on_head(0.04, -0.055), 0.012 * side, [0.034, 0.012, 0.02], nod + 1.5, Skin::Plain(COMB));
            lump(on_head(0.026, -0.002), 0.024 * side, [0.03, 0.02, 0.027], nod, Skin::Plain(COMB.lerp(HORN, 0.15)));
            lump(on_head(0.022, 0.01), 0.039 * side, [0.009; 3], 0.0, Skin::Plain(Colour::splat(0.06)));
        }
        for side in [-1.0f32, 1.0].into_iter().filter(|_| pose.sitting < 0.8) {
            let (step, y) = (side * pose.stride, 0.09 * side);
            let foot = |x: f32, out: f32| at(0.02 + 0.08 * step + x, y + out, 0.012);
            things.push(Ovoid::rod(
                [at(0.02 * step, y, 0.26 - sunk), foot(-0.005, 0.0)],
                0.017 * HEIGHT,
                HORN * 0.9,
                owner,
            ));
            let toes = [foot(0.1, 0.0), foot(0.07, 0.05), foot(0.07, -0.05), foot(-0.04, 0.0)];
            things.extend(toes.map(|toe| Ovoid::rod([foot(0.0, 0.0), toe], 0.01 * HEIGHT, HORN * 0.85, owner)));
        }
    }
}
