//! The errors of the bundled network on rendered frames, as `clutch sim --json` reports them under `network`.

use clutch_dataset::synthetic::{Colour, Rng, Sampling, Vec2};
use glam::{Quat, Vec3A};

use super::detection_stats::{DISTANCE_BINS, FIRST_HEN, MAX_INSTANCES, distance_bin};
use crate::render::{InstanceId, Material, Ovoid};

/// A frame shows about this many square metres of floor within the last distance bin.
const AREA_IN_VIEW: f32 = 1.0;
/// Each look-alike is mistaken in its own share of the frames that show it, which is anything from none to all.
const MEAN_MISTAKEN_SHARE: f32 = 0.5;
const LOOK_ALIKE_RADII: Vec3A = Vec3A::new(0.026, 0.02, 0.02);
const FALSE_EGG: InstanceId = FIRST_HEN - 1;
const FALSE_HEN: InstanceId = MAX_INSTANCES as InstanceId - 1;

#[derive(Clone, Copy)]
pub(super) struct NetworkErrors {
    /// The fraction of eggs, and of hens, that the network finds in each distance bin.
    egg_recall: [f32; DISTANCE_BINS.len()],
    hen_recall: [f32; DISTANCE_BINS.len()],
    false_eggs_per_frame: f32,
    false_hens_per_frame: f32,
    /// The standard deviation of an outline's position, in pixels of a frame that is 640 wide.
    pub(super) pixel_error: f32,
    /// The fraction of the patches of floor that it takes for floor, and of those of obstacles that it does not.
    pub(super) floor_recall: f32,
    pub(super) obstacle_recall: f32,
}

impl NetworkErrors {
    /// From `clutch sim --coop bare --seed 21 --minutes 2`. Its floor is not modelled.
    pub(super) const IN_BARE_PEN: Self = Self {
        egg_recall: [0.983, 0.994, 0.99, 0.958],
        hen_recall: [1.0; 4],
        false_eggs_per_frame: 0.0,
        false_hens_per_frame: 0.0,
        pixel_error: 0.5,
        floor_recall: 1.0,
        obstacle_recall: 1.0,
    };

    /// From the whole mission of `clutch sim --seed 8000`, which has 8,500 frames.
    pub(super) const IN_FURNISHED_COOP: Self = Self {
        egg_recall: [0.806, 0.657, 0.693, 0.845],
        hen_recall: [0.935, 0.982, 0.921, 0.951],
        false_eggs_per_frame: 0.2288,
        false_hens_per_frame: 0.1393,
        pixel_error: 3.02,
        floor_recall: 0.998,
        obstacle_recall: 0.9955,
    };

    /// The probability that an object is found. Beyond the last bin, no egg is found, and hens are found as within it.
    pub(super) fn recall(&self, instance: InstanceId, distance: f32) -> f32 {
        let bin = distance_bin(distance);
        if instance >= FIRST_HEN {
            self.hen_recall[bin.unwrap_or(DISTANCE_BINS.len() - 1)]
        } else {
            bin.map_or(0.0, |bin| self.egg_recall[bin])
        }
    }

    /// As many as give these rates of false eggs and hens, in a pen of this size.
    pub(super) fn scatter_look_alikes(&self, pen_size: Vec2, rng: &mut Rng) -> Vec<LookAlike> {
        let mut look_alikes = Vec::new();
        for (instance, per_frame) in [(FALSE_EGG, self.false_eggs_per_frame), (FALSE_HEN, self.false_hens_per_frame)] {
            let mean_count = per_frame / MEAN_MISTAKEN_SHARE * pen_size.element_product() / AREA_IN_VIEW;
            for _ in 0..(mean_count + rng.uniform(0.0, 1.0)) as usize {
                let centre = rng.point(pen_size).extend(LOOK_ALIKE_RADII.z).into();
                let shape =
                    Ovoid::new(centre, LOOK_ALIKE_RADII, Quat::IDENTITY, Material::Plain(Colour::ONE), instance);
                look_alikes.push(LookAlike { shape, mistaken_share: rng.uniform(0.0, 1.0), is_mistaken: false });
            }
        }
        look_alikes
    }
}

/// A stone or a feather that the network sometimes takes for an egg or a hen. It stays where it is.
pub(super) struct LookAlike {
    shape: Ovoid,
    mistaken_share: f32,
    is_mistaken: bool,
}

impl LookAlike {
    pub(super) fn resample(&mut self, rng: &mut Rng) {
        self.is_mistaken = rng.chance(self.mistaken_share);
    }

    /// What the network makes of it just now, unless that is floor.
    pub(super) fn as_seen(&self) -> Option<Ovoid> {
        self.is_mistaken.then_some(self.shape)
    }
}
