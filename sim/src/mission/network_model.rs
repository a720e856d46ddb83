//! A statistical model of the network, which needs no image. It makes the network's logits from the ground truth, with
//! the errors that were measured. Everything after the logits is the robot's real code.

use std::sync::Arc;

use clutch_dataset::synthetic::{Colour, Rng, Sampling, Vec2};
use clutch_geometry::{Intrinsics, Optical, Pose, World};
use clutch_image::Size;
use clutch_inference::{Detector, Engine, EngineError, LOGIT_SCALE, Model, Tensor};
use parking_lot::Mutex;

use super::Scenario;
use super::detection_stats::{FIRST_HEN, MAX_INSTANCES, PATCHES_ACROSS, REFERENCE_WIDTH};
use super::network_errors::{LookAlike, NetworkErrors};
use crate::render::{BACKGROUND, Ovoid, Renderer, Room, Sample};

/// The width of a modelled frame, which is too small to have its far floor searched, and that of the network's output.
const FRAME_WIDTH: usize = REFERENCE_WIDTH;
const OUTPUT_WIDTH: usize = 160;
const OUTPUT_CHANNELS: usize = 5;
const FLOOR_LOGIT: i8 = i8::MAX;
/// The difference between the logits of a cell that is fully covered and of one that is empty.
const LOGIT_SPAN: f32 = 10.0;

/// A mistake lasts while the view stays similar. In each frame, each one is drawn again with this probability.
const RESAMPLE_PROBABILITY: f32 = 0.2;

/// An engine that returns the logits that it was given, whatever its input.
#[derive(Clone, Default)]
pub(super) struct ModelledEngine {
    next_output: Arc<Mutex<Tensor>>,
}

impl ModelledEngine {
    pub(super) fn set_next_output(&self, logits: Tensor) {
        *self.next_output.lock() = logits;
    }

    pub(super) fn detector(&self) -> Detector {
        Detector::new(&Model::bundled(), Box::new(self.clone()))
    }
}

impl Engine for ModelledEngine {
    fn description(&self) -> String {
        "modelled detections".into()
    }

    fn run(&mut self, _: &Tensor, output: &mut Tensor) -> Result<(), EngineError> {
        std::mem::swap(output, &mut self.next_output.lock());
        Ok(())
    }
}

pub(super) struct NetworkModel {
    renderer: Renderer,
    output_size: Size,
    /// Without this, all but eggs and hens is floor, as for a model that does not see the floor.
    sees_room: bool,
    /// In pixels of a modelled frame.
    focal_length: f32,
    /// For each instance, how hard it is to detect just now, from 0 to 1.
    difficulties: Vec<f32>,
    /// The same for each patch of the image, row by row. Without a room there are none.
    patch_difficulties: Vec<f32>,
    errors: NetworkErrors,
    look_alikes: Vec<LookAlike>,
}

impl NetworkModel {
    pub(super) fn new(lens: Intrinsics, scenario: &Scenario, rng: &mut Rng) -> Self {
        let sees_room = !scenario.is_bare();
        let errors = if sees_room { NetworkErrors::IN_FURNISHED_COOP } else { NetworkErrors::IN_BARE_PEN };
        let [width, height] = lens.resolution();
        let [focal_x, _] = lens.focal();
        let output_size = Size::new(OUTPUT_WIDTH, OUTPUT_WIDTH * height / width);
        Self {
            renderer: Renderer::new(lens.at_resolution([output_size.width, output_size.height]).unwrap_or(lens)),
            output_size,
            sees_room,
            focal_length: focal_x as f32 * FRAME_WIDTH as f32 / width as f32,
            difficulties: vec![0.0; MAX_INSTANCES],
            patch_difficulties: vec![0.0; if sees_room { PATCHES_ACROSS * PATCHES_ACROSS } else { 0 }],
            errors,
            look_alikes: errors.scatter_look_alikes(scenario.pen_size(), rng),
        }
    }

    pub(super) fn frame_size(&self) -> Size {
        self.output_size.scaled((FRAME_WIDTH / OUTPUT_WIDTH) as f64)
    }

    /// The logits that the network would give for this view.
    pub(super) fn logits(
        &mut self,
        objects: &[Ovoid],
        room: &Room,
        camera: Pose<World, Optical>,
        rng: &mut Rng,
    ) -> Tensor {
        let origin = camera.origin();
        let below_camera = Vec2::new(origin.x as f32, origin.y as f32);
        self.resample_mistakes(rng);

        let mistaken = self.look_alikes.iter().filter_map(LookAlike::as_seen);
        let mut objects: Vec<Ovoid> = objects.iter().copied().chain(mistaken).collect();
        for object in &mut objects {
            let distance = object.centre.truncate().distance(below_camera);
            // An object that is missed still hides what is behind it.
            if self.difficulties[usize::from(object.instance)] >= self.errors.recall(object.instance, distance) {
                object.instance = BACKGROUND;
            }
            // A uniform distribution is √12 standard deviations wide.
            let error_width = 12f32.sqrt() * self.errors.pixel_error * distance / self.focal_length;
            object.centre += (rng.colour() - 0.5) * error_width;
        }
        self.render_logits(&objects, self.sees_room.then_some(room), camera)
    }

    fn resample_mistakes(&mut self, rng: &mut Rng) {
        for difficulty in self.difficulties.iter_mut().chain(&mut self.patch_difficulties) {
            if rng.chance(RESAMPLE_PROBABILITY) {
                *difficulty = rng.uniform(0.0, 1.0);
            }
        }
        for look_alike in &mut self.look_alikes {
            if rng.chance(RESAMPLE_PROBABILITY) {
                look_alike.resample(rng);
            }
        }
    }

    fn render_logits(&mut self, objects: &[Ovoid], room: Option<&Room>, camera: Pose<World, Optical>) -> Tensor {
        // The three components say how much of a cell is hen, how much is egg, and how near it is to an object's core.
        let cells = self.renderer.silhouettes(objects, room, camera, |object, centrality| match object.instance {
            BACKGROUND => Colour::ZERO,
            FIRST_HEN.. => Colour::new(1.0, 0.0, 0.9),
            _ => Colour::new(0.0, 1.0, centrality),
        });
        let mut tensor = Tensor::default();
        let output = tensor.reshape(self.output_size, OUTPUT_CHANNELS);
        for (index, (logits, Sample { colour, is_floor, .. })) in
            output.chunks_exact_mut(OUTPUT_CHANNELS).zip(cells).enumerate()
        {
            let [column, row] =
                [index % OUTPUT_WIDTH, index / OUTPUT_WIDTH].map(|cell| cell * PATCHES_ACROSS / OUTPUT_WIDTH);
            let recall = if is_floor { self.errors.floor_recall } else { self.errors.obstacle_recall };
            let is_wrong =
                self.patch_difficulties.get(row * PATCHES_ACROSS + column).is_some_and(|&hard| hard >= recall);
            let [hen, egg, core] = ((colour - 0.5) * (LOGIT_SPAN / LOGIT_SCALE)).to_array().map(|logit| logit as i8);
            // The network is not taught that an egg is an obstacle.
            let floor = if is_floor != is_wrong || egg > 0 || room.is_none() { FLOOR_LOGIT } else { -FLOOR_LOGIT };
            logits.copy_from_slice(&[hen, egg, core, core, floor]);
        }
        tensor
    }
}
