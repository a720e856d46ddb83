//! A hen in three dimensions, made of ovoids.

use clutch_dataset::synthetic::{Colour, Noise, Rng, Sampling, vec2};
use glam::{Quat, Vec2, Vec3A};

use super::{InstanceId, Material, Ovoid};

const PLUMAGE: [[u8; 3]; 6] =
    [[176, 92, 42], [150, 68, 34], [206, 146, 78], [240, 236, 226], [232, 222, 200], [70, 64, 66]];
const COMB: Colour = Colour::new(0.82, 0.14, 0.14);
/// The colour of the beak and the legs.
const HORN: Colour = Colour::new(0.86, 0.7, 0.36);
const EYE: Colour = Colour::splat(0.06);
const BLACK_PLUMAGE: Colour = Colour::new(0.12, 0.12, 0.14);
/// The height of a hen of middle size, in metres.
const TYPICAL_HEIGHT: f32 = 0.34;
/// Her right side and her left side.
const SIDES: [f32; 2] = [-1.0, 1.0];

#[derive(Clone, Copy, Debug)]
pub(crate) struct HenAppearance {
    /// From her feet to her comb, in metres. All other lengths in this file are fractions of it.
    height: f32,
    plumage: Colour,
    pattern: Noise,
    contrast: f32,
}

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct HenPose {
    /// The point on the floor between her feet.
    pub(crate) position: Vec2,
    pub(crate) heading: f32,
    /// From 0 with her head up, to 1 with her beak at the ground.
    pub(crate) pecking: f32,
    /// From -1 to 1: how far one foot is ahead of the other.
    pub(crate) stride: f32,
    /// From 0 when she stands, to 1 when she sits on the floor.
    pub(crate) sitting: f32,
}

impl HenAppearance {
    pub(crate) fn random(rng: &mut Rng) -> Self {
        let pattern = Noise::grain(rng, vec2(0.035, 0.008), 0.0);
        let plumage = rng.pick(&PLUMAGE) * rng.tint(0.04);
        Self { height: TYPICAL_HEIGHT, plumage, pattern, contrast: rng.uniform(0.15, 0.3) }
    }

    /// A hen of a mixed flock: from a bantam to a heavy breed, and sometimes black.
    pub(crate) fn of_any_breed(rng: &mut Rng) -> Self {
        let typical = Self::random(rng);
        let plumage = if rng.chance(0.15) { BLACK_PLUMAGE } else { typical.plumage };
        Self { height: TYPICAL_HEIGHT * rng.uniform(0.72, 1.2), plumage, ..typical }
    }

    /// Her size as a multiple of a typical hen's.
    pub(crate) fn relative_size(&self) -> f32 {
        self.height / TYPICAL_HEIGHT
    }

    /// Adds her parts to a scene.
    pub(crate) fn add_to(&self, pose: HenPose, instance: InstanceId, objects: &mut Vec<Ovoid>) {
        let mut builder = HenBuilder {
            appearance: self,
            pose,
            rotation: Quat::from_rotation_z(pose.heading),
            crouch: 0.22 * pose.sitting,
            instance,
            objects,
        };
        builder.add_body();
        builder.add_tail();
        builder.add_neck_and_head();
        if pose.sitting < 0.8 {
            builder.add_legs();
        }
    }
}

struct HenBuilder<'a> {
    appearance: &'a HenAppearance,
    pose: HenPose,
    rotation: Quat,
    /// How far her body is lowered.
    crouch: f32,
    instance: InstanceId,
    objects: &'a mut Vec<Ovoid>,
}

impl HenBuilder<'_> {
    fn add_body(&mut self) {
        let HenPose { pecking, stride, .. } = self.pose;
        // The trunk and the rump.
        self.add_part(vec2(0.0, 0.44), 0.0, [0.31, 0.21, 0.22], -0.25 * pecking, self.feathers(1.0));
        self.add_part(vec2(-0.22, 0.52), 0.0, [0.18, 0.13, 0.13], -0.7, self.feathers(0.92));
        for side in SIDES {
            // A wing and a thigh.
            self.add_part(vec2(-0.04, 0.46), 0.16 * side, [0.22, 0.07, 0.12], 0.2, self.feathers(0.84));
            self.add_part(vec2(0.02 * side * stride, 0.26), 0.09 * side, [0.1, 0.07, 0.075], 1.5, self.feathers(0.8));
        }
    }

    fn add_tail(&mut self) {
        for feather in (0..7u8).map(f32::from) {
            let pitch = 1.85 + 0.13 * feather - 0.2 * self.pose.pecking;
            let centre = vec2(-0.25, 0.5) + Vec2::from_angle(pitch) * 0.16;
            let left = 0.012 * feather * (feather * 2.4).sin();
            let shade = 0.72 + 0.15 * (feather * 4.0).sin();
            self.add_part(centre, left, [0.19, 0.03, 0.04], pitch, self.feathers(shade));
        }
    }

    fn add_neck_and_head(&mut self) {
        let shoulder = vec2(0.18, 0.5);
        let neck_pitch = 1.3 - 2.3 * self.pose.pecking;
        let head = shoulder + Vec2::from_angle(neck_pitch) * 0.37;
        let mut add_neck_part = |along: f32, radius: f32| {
            self.add_part(shoulder.lerp(head, along), 0.0, [0.15, radius, radius], neck_pitch, self.feathers(1.06));
        };
        add_neck_part(0.15, 0.135);
        add_neck_part(0.45, 0.1);
        add_neck_part(0.72, 0.072);

        let pitch = -1.1 * self.pose.pecking;
        let on_head = |x: f32, y: f32| head + Vec2::from_angle(pitch).rotate(vec2(x, y));
        let comb = Material::Plain(COMB);
        let cheek = Material::Plain(COMB.lerp(HORN, 0.15));
        // The skull, the beak and the comb.
        self.add_part(head, 0.0, [0.06, 0.045, 0.052], pitch, self.feathers(1.0));
        self.add_part(on_head(0.07, -0.005), 0.0, [0.04, 0.014, 0.013], pitch - 0.25, Material::Plain(HORN));
        for [x, y] in [[-0.03, 0.06], [-0.005, 0.072], [0.02, 0.07], [0.042, 0.052]] {
            self.add_part(on_head(x, y), 0.0, [0.032, 0.01, 0.015], pitch + 1.7 - 6.0 * x, comb);
        }
        for side in SIDES {
            // A wattle, a cheek and an eye.
            self.add_part(on_head(0.04, -0.055), 0.012 * side, [0.034, 0.012, 0.02], pitch + 1.5, comb);
            self.add_part(on_head(0.026, -0.002), 0.024 * side, [0.03, 0.02, 0.027], pitch, cheek);
            self.add_part(on_head(0.022, 0.01), 0.039 * side, [0.009; 3], 0.0, Material::Plain(EYE));
        }
    }

    fn add_legs(&mut self) {
        for side in SIDES {
            let step = side * self.pose.stride;
            let left = 0.09 * side;
            let on_foot = |x: f32, y: f32| self.in_world(0.02 + 0.08 * step + x, left + y, 0.012);
            let hock = self.in_world(0.02 * step, left, 0.26 - self.crouch);
            let heel = on_foot(-0.005, 0.0);
            let foot = on_foot(0.0, 0.0);
            let toes = [on_foot(0.1, 0.0), on_foot(0.07, 0.05), on_foot(0.07, -0.05), on_foot(-0.04, 0.0)];
            self.objects.push(Ovoid::rod(hock, heel, 0.017 * self.appearance.height, HORN * 0.9, self.instance));
            for toe in toes {
                self.objects.push(Ovoid::rod(foot, toe, 0.01 * self.appearance.height, HORN * 0.85, self.instance));
            }
        }
    }

    /// `centre` is in her side view: forward and up. `pitch` raises the part's front end, in radians.
    fn add_part(&mut self, centre: Vec2, left: f32, radii: [f32; 3], pitch: f32, material: Material) {
        let centre = self.in_world(centre.x, left, centre.y - self.crouch);
        let rotation = self.rotation * Quat::from_rotation_y(-pitch);
        self.objects.push(Ovoid::new(
            centre,
            Vec3A::from(radii) * self.appearance.height,
            rotation,
            material,
            self.instance,
        ));
    }

    fn in_world(&self, forward: f32, left: f32, up: f32) -> Vec3A {
        Vec3A::from(self.pose.position.extend(0.0))
            + self.rotation * Vec3A::new(forward, left, up) * self.appearance.height
    }

    fn feathers(&self, shade: f32) -> Material {
        let HenAppearance { plumage, pattern, contrast, .. } = *self.appearance;
        Material::Textured { colour: plumage * shade, pattern, contrast }
    }
}
