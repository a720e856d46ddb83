//! What lies in the litter besides eggs.

use clutch_dataset::synthetic::{Colour, Noise, Rng, Sampling, Vec2, vec2};
use glam::{Quat, Vec3A};
use rand::Rng as _;

use super::{BACKGROUND, Material, Ovoid, Role};

const STONES: [[u8; 3]; 4] = [[150, 146, 138], [196, 186, 168], [110, 102, 96], [168, 140, 112]];
const FEATHERS: [[u8; 3]; 3] = [[240, 236, 228], [178, 104, 56], [224, 206, 176]];
const STRAW: Colour = Colour::new(0.78, 0.66, 0.38);
const MAX_STRAWS_ON_EGG: usize = 5;

/// Adds a stone or a feather.
pub(crate) fn add_debris(position: Vec2, rng: &mut Rng, objects: &mut Vec<Ovoid>) {
    let heading = Quat::from_rotation_z(rng.angle());
    if rng.chance(0.5) {
        let pattern = Noise::grain(rng, vec2(0.03, 0.003), 0.6);
        let material = Material::Textured { colour: rng.pick(&FEATHERS), pattern, contrast: 0.15 };
        let radii = Vec3A::new(rng.uniform(0.025, 0.06), rng.uniform(0.008, 0.016), 0.003);
        let rotation = heading * Quat::from_rotation_y(rng.uniform(0.0, 0.3));
        objects.push(
            Ovoid::new(position.extend(0.006).into(), radii, rotation, material, BACKGROUND).with_role(Role::Debris),
        );
        return;
    }
    // A stone is a few lumps.
    let radius = rng.uniform(0.008, 0.024);
    let material = Material::Textured { colour: rng.pick(&STONES), pattern: Noise::rough(rng, 0.008), contrast: 0.25 };
    for _ in 0..3 {
        let centre = (position + (rng.point(Vec2::ONE) - 0.5) * radius).extend(0.2 * radius);
        let radii = (rng.colour() * 0.6 + 0.5) * radius;
        objects.push(Ovoid::new(centre.into(), radii, heading, material, BACKGROUND).with_role(Role::Debris));
    }
}

/// Adds up to five straws that lie across an egg, whose top is `top`.
pub(crate) fn add_straws_over(top: Vec3A, rng: &mut Rng, objects: &mut Vec<Ovoid>) {
    for _ in 0..rng.random_range(0..=MAX_STRAWS_ON_EGG) {
        let direction = Vec2::from_angle(rng.angle());
        // It rests on the shell, with one end down in the litter.
        let rest = top + Vec3A::from((direction.perp() * rng.uniform(-0.015, 0.015)).extend(0.0));
        let foot = (rest + Vec3A::from(direction.extend(0.0)) * rng.uniform(0.04, 0.08)).with_z(0.0);
        let tip = foot.lerp(rest, rng.uniform(1.1, 1.6));
        let colour = STRAW * rng.uniform(0.7, 1.15);
        objects.push(Ovoid::rod(foot, tip, rng.uniform(0.0015, 0.003), colour, BACKGROUND).with_role(Role::Straw));
    }
}
