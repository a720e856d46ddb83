//! A stand-in for the network that needs no picture: it makes the network's maps from the truth, with the network's
//! own misses, errors and false eggs. All that follows the maps is the robot's real code.

use std::sync::{Arc, Mutex, PoisonError};

use clutch_geometry::{Intrinsics, Optical, Pose, World};
use clutch_network::{Detector, Engine, EngineError, LOGIT_SCALE, Model, Tensor};
use clutch_picture::Size;
use clutch_sketch::{Colour, Dice, Throw, Vec2};
use glam::{Quat, Vec3A};

use super::tally::{HEN, RANGES};
use crate::render::{Ovoid, Renderer, Skin};

/// The network's cells.
const GRID: Size = Size::new(160, 120);
/// As `clutch sim --seed 21` measured them for the bundled model. The share of eggs, and of hens, that it finds in each range;
/// the false eggs in a frame; and the standard deviation of an outline's place, in pixels.
const EGGS_FOUND: [f32; RANGES.len()] = [0.938, 1.0, 1.0, 0.589];
const HENS_FOUND: [f32; RANGES.len()] = [1.0, 0.996, 1.0, 1.0];
const FALSE_EGGS: f32 = 0.053;
const PIXEL_ERROR: f32 = 0.62;
/// The network's mistakes last while the view is much the same: each frame, a thing is judged anew with this chance.
const CHANGE: f32 = 0.2;

struct Maps(Arc<Mutex<Tensor>>);

impl Engine for Maps {
    fn description(&self) -> String {
        "modelled detections".into()
    }

    fn run(&mut self, _: &Tensor, output: &mut Tensor) -> Result<(), EngineError> {
        std::mem::swap(output, &mut self.0.lock().unwrap_or_else(PoisonError::into_inner));
        Ok(())
    }
}

pub(super) struct Modelled {
    renderer: Renderer,
    focal: f32,
    maps: Arc<Mutex<Tensor>>,
    /// For each owner, how hard it is to see just now, from 0 to 1.
    hardness: Vec<f32>,
    phantoms: Vec<Ovoid>,
}

impl Modelled {
    /// With the detector that gives what it makes.
    pub(super) fn new(lens: Intrinsics) -> (Self, Detector) {
        let (renderer, maps) =
            (Renderer::new(lens.at_resolution([GRID.width, GRID.height]).unwrap_or(lens)), Arc::default());
        let detector = Detector::new(&Model::bundled(), Box::new(Maps(Arc::clone(&maps))));
        (
            Self {
                renderer,
                focal: lens.focal()[0] as f32,
                maps,
                hardness: vec![0.0; 2 * usize::from(HEN)],
                phantoms: Vec::new(),
            },
            detector,
        )
    }

    /// Makes the maps for the detector's next frame.
    pub(super) fn look(&mut self, things: &[Ovoid], camera: Pose<World, Optical>, dice: &mut Dice) {
        let [x, y, z] = <[f64; 3]>::from(camera.origin()).map(|at| at as f32);
        let (lens, [ahead_x, ahead_y, _]) = (Vec3A::new(x, y, z), camera.axes()[2].map(|at| at as f32));
        for hardness in &mut self.hardness {
            *hardness = if dice.chance(CHANGE) { dice.between(0.0, 1.0) } else { *hardness };
        }
        self.phantoms.retain(|_| !dice.chance(CHANGE));
        if dice.chance(FALSE_EGGS * CHANGE) {
            let place = lens.truncate()
                + Vec2::from_angle(ahead_y.atan2(ahead_x) + dice.between(-0.7, 0.7)) * dice.between(0.2, 1.2);
            self.phantoms.push(Ovoid::new(
                place.extend(0.02).into(),
                Vec3A::new(0.026, 0.02, 0.02),
                Quat::IDENTITY,
                Skin::Plain(Colour::ONE),
                HEN - 1,
            ));
        }
        let mut things: Vec<Ovoid> = things.iter().chain(&self.phantoms).copied().collect();
        for thing in &mut things {
            let (distance, found) = (
                thing.centre.truncate().distance(lens.truncate()),
                if thing.owner < HEN { EGGS_FOUND } else { HENS_FOUND },
            );
            let chance = RANGES
                .iter()
                .position(|&range| distance < range)
                .map_or(if thing.owner < HEN { 0.0 } else { found[3] }, |at| found[at]);
            // What is missed still hides what is behind it.
            thing.owner = if self.hardness[usize::from(thing.owner)] < chance { thing.owner } else { 0 };
            thing.centre += (dice.colour() - 0.5) * (12f32.sqrt() * PIXEL_ERROR * distance / self.focal);
        }
        // The shares of a cell that hens and eggs cover, and how near it is to the middle of one.
        let cells = self.renderer.silhouettes(&things, camera, |thing, centrality| match thing.owner {
            0 => Colour::ZERO,
            HEN.. => Colour::new(1.0, 0.0, 0.9),
            _ => Colour::new(0.0, 1.0, centrality),
        });
        let mut maps = self.maps.lock().unwrap_or_else(PoisonError::into_inner);
        for (logits, cell) in maps.reshape(GRID, 4).chunks_exact_mut(4).zip(cells) {
            let [hen, egg, core] = ((cell - 0.5) * (10.0 / LOGIT_SCALE)).to_array().map(|logit| logit as i8);
            logits.copy_from_slice(&[hen, egg, core, core]);
        }
    }
}
