//! How the network did against the truth, frame by frame. The modelled detections take their figures from this.

use clutch_bus::messages::Sighting;
use clutch_perception::Frame;
use clutch_picture::Bounds;

/// Owners from this on are hens. Those below are eggs, from 1.
pub(super) const HEN: u16 = 100;
/// Things are counted by the first of these distances from the lens that they are within, in metres.
pub(super) const RANGES: [f32; 4] = [0.35, 0.7, 1.0, 1.4];
/// A thing counts if so much of it shows: a share of a whole egg's pixels, or a number of a hen's.
const EGG_SHOWING: f32 = 0.7;
const HEN_SHOWING: u32 = 1500;

/// What was there to be found in the frames of a mission, and what was found.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Tally {
    /// The frames.
    pub frames: u32,
    /// Within 0.35, 0.7, 1 and 1.4 m of the lens: the eggs that were found, and those that were in plain view.
    pub eggs: [[u32; 2]; 4],
    /// The same for hens.
    pub hens: [[u32; 2]; 4],
    /// Eggs that were placed on the floor where there is none.
    pub false_eggs: u32,
    /// The sum over the eggs found of the square of their box's middle's error, in pixels.
    pub squared_pixels: f64,
}

/// Where one owner's pixels are.
#[derive(Clone, Copy)]
struct Patch {
    pixels: u32,
    edges: [usize; 4],
}

impl Tally {
    /// `things` are each one's owner and distance, and for an egg its width in pixels.
    pub(super) fn add(
        &mut self,
        frame: &Frame,
        owners: impl Iterator<Item = u16>,
        things: impl Iterator<Item = (u16, f32, f32)>,
    ) {
        let (mut patches, width) =
            ([Patch { pixels: 0, edges: [usize::MAX, usize::MAX, 0, 0] }; 2 * HEN as usize], frame.size().width);
        for (at, owner) in owners.enumerate().filter(|&(_, owner)| owner != 0) {
            let (Patch { pixels, edges: [left, top, right, bottom] }, x, y) =
                (patches[usize::from(owner)], at % width, at / width);
            patches[usize::from(owner)] =
                Patch { pixels: pixels + 1, edges: [left.min(x), top.min(y), right.max(x + 1), bottom.max(y + 1)] };
        }
        let bounds = |Patch { edges, .. }: &Patch| {
            Bounds::from_edges(edges[0] as f32, edges[1] as f32, edges[2] as f32, edges[3] as f32)
        };
        let overlap = |sighting: &Sighting, truth: Bounds| truth.iou(sighting.bbox.into());
        for (owner, distance, across) in things {
            let (patch, Some(range)) = (patches[usize::from(owner)], RANGES.iter().position(|&range| distance < range))
            else {
                continue;
            };
            if owner >= HEN && patch.pixels >= HEN_SHOWING {
                let is_found = frame.hens.iter().any(|hen| overlap(hen, bounds(&patch)) > 0.1);
                self.hens[range] = [self.hens[range][0] + u32::from(is_found), self.hens[range][1] + 1];
            } else if owner < HEN && patch.pixels as f32 >= EGG_SHOWING * across * across {
                let found = frame.eggs.iter().find(|egg| egg.place().is_some() && overlap(egg, bounds(&patch)) > 0.5);
                self.eggs[range] = [self.eggs[range][0] + u32::from(found.is_some()), self.eggs[range][1] + 1];
                let error = |egg: &Sighting| {
                    glam::Vec2::from(Bounds::from(egg.bbox).centre()).distance_squared(bounds(&patch).centre().into())
                };
                self.squared_pixels += f64::from(found.map_or(0.0, error));
            }
        }
        let is_true = |egg: &Sighting| {
            patches[..HEN.into()].iter().any(|patch| patch.pixels > 0 && overlap(egg, bounds(patch)) > 0.0)
        };
        self.false_eggs += frame.eggs.iter().filter(|egg| egg.place().is_some() && !is_true(egg)).count() as u32;
        self.frames += 1;
    }
}
