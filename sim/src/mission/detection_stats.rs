//! Scores the network's detections against the ground truth, frame by frame.
//!
//! The model of the network uses these figures.

use clutch_bus::messages::Sighting;
use clutch_image::BoundingBox;
use clutch_perception::Frame;
use glam::Vec2;

use crate::render::{BACKGROUND, InstanceId, Renderer};

/// In a mission, eggs and hens are numbered from these ids.
pub(super) const FIRST_EGG: InstanceId = 1;
pub(super) const FIRST_HEN: InstanceId = 100;
pub(super) const MAX_INSTANCES: usize = 2 * FIRST_HEN as usize;
/// The upper edge of each bin of distance from the camera, in metres.
pub(super) const DISTANCE_BINS: [f32; 4] = [0.35, 0.7, 1.0, 1.4];
/// An egg is in plain view if its pixels are at least this fraction of its width squared.
const MIN_EGG_VISIBILITY: f32 = 0.7;
/// A hen is in plain view if she has at least this many pixels.
const MIN_HEN_PIXELS: u32 = 1500;
/// The floor is scored at the middles of this many patches across the image. A patch counts only if its corners show the
/// same as its middle, since an outline that is off by a few pixels does no harm.
pub(super) const PATCHES_ACROSS: usize = 32;
/// Errors are given in the pixels of a frame of this width, whatever the camera has.
pub(super) const REFERENCE_WIDTH: usize = 640;
/// A detection matches an object if the intersection over union of their boxes is above this.
const EGG_IOU_THRESHOLD: f32 = 0.5;
const HEN_IOU_THRESHOLD: f32 = 0.1;

/// What there was to find in the frames of a mission, and what the network found.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct DetectionStats {
    /// The number of frames that were scored.
    pub frames: u32,
    /// For the bins up to 0.35, 0.7, 1 and 1.4 m from the camera: the recall of eggs.
    pub eggs: [Recall; DISTANCE_BINS.len()],
    /// For the same bins: the recall of hens.
    pub hens: [Recall; DISTANCE_BINS.len()],
    /// Of the patches of floor within 1.4 m, those that it took for floor.
    pub floor: Recall,
    /// Of the patches of walls and furniture there, those that it did not take for floor.
    pub obstacles: Recall,
    /// The number of eggs that were placed on the floor within 1.4 m where there is none.
    pub false_eggs: u32,
    /// The same for hens.
    pub false_hens: u32,
    /// The sum, over the eggs that were found, of the squared error of the box's centre, in a frame that is 640 wide.
    pub squared_pixel_error: f64,
}

/// How many objects were in plain view, and how many of them the network found.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Recall {
    /// The number that were found.
    pub found: u32,
    /// The number that were in plain view.
    pub in_view: u32,
}

impl Recall {
    /// The share that was found. It is NaN if none was in view.
    pub fn ratio(self) -> f64 {
        f64::from(self.found) / f64::from(self.in_view)
    }

    fn merge(&mut self, other: Self) {
        self.found += other.found;
        self.in_view += other.in_view;
    }
}

/// An object that the network should find, if enough of it is in view. Distances are along the floor, in metres.
#[derive(Clone, Copy)]
pub(super) enum Target {
    Egg { instance: InstanceId, distance: f32, width_in_pixels: f32 },
    Hen { instance: InstanceId, distance: f32 },
}

/// The pixels of one instance: how many there are, and their bounds.
#[derive(Clone, Copy)]
struct Region {
    pixels: u32,
    left: usize,
    top: usize,
    right: usize,
    bottom: usize,
}

impl Region {
    const EMPTY: Self = Self { pixels: 0, left: usize::MAX, top: usize::MAX, right: 0, bottom: 0 };

    fn add_pixel(&mut self, x: usize, y: usize) {
        self.pixels += 1;
        self.left = self.left.min(x);
        self.top = self.top.min(y);
        self.right = self.right.max(x + 1);
        self.bottom = self.bottom.max(y + 1);
    }

    fn bounds(&self) -> BoundingBox {
        BoundingBox::from_edges(self.left as f32, self.top as f32, self.right as f32, self.bottom as f32)
    }

    fn iou(&self, sighting: &Sighting) -> f32 {
        self.bounds().iou(sighting.bbox.into())
    }
}

/// `None` beyond the last bin.
pub(super) fn distance_bin(distance: f32) -> Option<usize> {
    DISTANCE_BINS.iter().position(|&upper_edge| distance < upper_edge)
}

impl DetectionStats {
    /// The mean number of false eggs in a frame.
    pub fn false_eggs_per_frame(&self) -> f64 {
        f64::from(self.false_eggs) / f64::from(self.frames)
    }

    /// The mean number of false hens in a frame.
    pub fn false_hens_per_frame(&self) -> f64 {
        f64::from(self.false_hens) / f64::from(self.frames)
    }

    /// The root mean square error of a found egg's centre along one of the image's two axes, in pixels.
    pub fn rms_pixel_error(&self) -> f64 {
        let eggs_found: u32 = self.eggs.iter().map(|recall| recall.found).sum();
        (self.squared_pixel_error / f64::from(eggs_found) / 2.0).sqrt()
    }

    /// Adds the counts of another mission.
    pub(super) fn merge(&mut self, other: &Self) {
        self.frames += other.frames;
        for bin in 0..DISTANCE_BINS.len() {
            self.eggs[bin].merge(other.eggs[bin]);
            self.hens[bin].merge(other.hens[bin]);
        }
        self.floor.merge(other.floor);
        self.obstacles.merge(other.obstacles);
        self.false_eggs += other.false_eggs;
        self.false_hens += other.false_hens;
        self.squared_pixel_error += other.squared_pixel_error;
    }

    /// Scores one frame. The renderer knows what each of its pixels really shows.
    pub(super) fn add(&mut self, frame: &Frame, renderer: &Renderer, targets: &[Target]) {
        self.score_floor(frame, renderer);
        let width = frame.size().width;
        let mut regions = [Region::EMPTY; MAX_INSTANCES];
        for (index, instance) in renderer.instance_ids().enumerate() {
            if instance != BACKGROUND {
                regions[usize::from(instance)].add_pixel(index % width, index / width);
            }
        }
        for &target in targets {
            match target {
                Target::Egg { instance, distance, width_in_pixels } => {
                    self.score_egg(frame, &regions[usize::from(instance)], distance, width_in_pixels);
                }
                Target::Hen { instance, distance } => self.score_hen(frame, &regions[usize::from(instance)], distance),
            }
        }
        let (egg_regions, hen_regions) = regions.split_at(FIRST_HEN.into());
        self.false_eggs += count_false(&frame.eggs, egg_regions);
        self.false_hens += count_false(&frame.hens, hen_regions);
        self.frames += 1;
    }

    fn score_floor(&mut self, frame: &Frame, renderer: &Renderer) {
        let size = frame.size();
        let side = size.width / PATCHES_ACROSS;
        let [.., range] = DISTANCE_BINS;
        for top in (0..size.height).step_by(side) {
            for left in (0..size.width).step_by(side) {
                let truth_at = |[x, y]: [usize; 2]| renderer.is_floor_at([left + x, top + y], range);
                let corners = [[0, 0], [side - 1, 0], [0, side - 1], [side - 1, side - 1]];
                let truth = truth_at([side / 2; 2]).filter(|&truth| corners.map(truth_at) == [Some(truth); 4]);
                let found = frame.detections.is_floor([left, top].map(|edge| (edge + side / 2) as f32));
                if let (Some(is_floor), Some(found)) = (truth, found) {
                    let recall = if is_floor { &mut self.floor } else { &mut self.obstacles };
                    recall.merge(Recall { found: (found == is_floor).into(), in_view: 1 });
                }
            }
        }
    }

    fn score_egg(&mut self, frame: &Frame, region: &Region, distance: f32, width_in_pixels: f32) {
        let Some(bin) = distance_bin(distance) else { return };
        if (region.pixels as f32) < MIN_EGG_VISIBILITY * width_in_pixels * width_in_pixels {
            return;
        }
        let recall = &mut self.eggs[bin];
        recall.in_view += 1;
        if let Some(egg) = eggs_on_floor(frame).find(|egg| region.iou(egg) > EGG_IOU_THRESHOLD) {
            recall.found += 1;
            let centre = Vec2::from(BoundingBox::from(egg.bbox).centre());
            let error = centre.distance(region.bounds().centre().into());
            self.squared_pixel_error += f64::from(error * REFERENCE_WIDTH as f32 / frame.size().width as f32).powi(2);
        }
    }

    fn score_hen(&mut self, frame: &Frame, region: &Region, distance: f32) {
        let Some(bin) = distance_bin(distance) else { return };
        if region.pixels < MIN_HEN_PIXELS {
            return;
        }
        let recall = &mut self.hens[bin];
        recall.in_view += 1;
        if frame.hens.iter().any(|hen| region.iou(hen) > HEN_IOU_THRESHOLD) {
            recall.found += 1;
        }
    }
}

/// How many of the sightings within the last distance bin meet none of the regions.
fn count_false(sightings: &[Sighting], regions: &[Region]) -> u32 {
    let is_near = |sighting: &&Sighting| {
        let distance = sighting.ground_position().map(|ground| ground.position.x.hypot(ground.position.y));
        distance.is_some_and(|distance| distance_bin(distance as f32).is_some())
    };
    let is_real = |sighting: &Sighting| regions.iter().any(|region| region.pixels > 0 && region.iou(sighting) > 0.0);
    sightings.iter().filter(is_near).filter(|sighting| !is_real(sighting)).count() as u32
}

/// The detected eggs that perception gave a position on the floor.
fn eggs_on_floor(frame: &Frame) -> impl Iterator<Item = &Sighting> {
    frame.eggs.iter().filter(|egg| egg.ground_position().is_some())
}
