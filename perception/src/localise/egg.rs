//! From an egg's outline to its place, its size and its long axis.
//!
//! From any side, an egg's outline is as narrow as the egg is wide, and a lying egg's middle is half that width
//! above the floor. So one ellipse gives both its distance and its size, whatever the hen that laid it.

use clutch_geometry::{Camera, Ground, Point};
use clutch_network::{Beyond, Detections, Instance};
use nalgebra::{Matrix2, Vector2, Vector3};

use super::ellipse::{Ellipse, Fit};
use crate::Rig;
use crate::sightline::{Sightline, packed, ray, vector};

/// An egg's longest side is at least this many times the usual width, and its width at most that many.
const SMALLEST: f64 = 0.7;
const LARGEST: f64 = 1.6;
/// No egg is more times as long as wide. An outline that is has lost a part.
const SLIMMEST: f64 = 1.6;
/// The standard deviation of eggs' widths, as a share of the usual one.
const VARIETY: f64 = 0.15;
/// An egg is marked if more than this share of its outline is against something else, or it is so ragged.
const BLOCKED: f64 = 0.15;
const RAGGED: f64 = 0.08;
/// The standard deviation of an outline's middle: in pixels, plus a share of its radius.
const PIXEL_ERROR: f64 = 0.5;
const OUTLINE_ERROR: f64 = 0.06;

/// What became of one egg that the network found.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum EggReading {
    /// The camera is unknown, or its calibration does not hold there.
    Unplaced,
    /// No egg on the floor could look so small.
    TooSmall,
    /// No egg on the floor could look so large, or appear so high.
    TooLarge,
    /// It is on the floor.
    Placed(EggFix),
}

impl EggReading {
    /// Its place, if it has one.
    pub fn fix(&self) -> Option<&EggFix> {
        if let Self::Placed(fix) = self { Some(fix) } else { None }
    }
}

/// One egg as one frame showed it. Lengths are in metres.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct EggFix {
    /// Its middle.
    pub position: Point<Ground>,
    /// Of x and y: xx, xy and yy.
    pub covariance: [f64; 3],
    /// Its size and its long axis.
    pub shape: EggShape,
    /// Whether something hides part of it.
    pub hidden: bool,
    /// Whether the picture's border does.
    pub cut: bool,
    /// The unit vector from the lens to its middle.
    pub(crate) direction: Vector3<f64>,
    /// The standard deviation of that, in radians, apart from the body's tilt.
    pub(crate) error: f64,
    /// That of its radius, in metres.
    pub(crate) radius_error: f64,
    /// The share of its outline that could not be used.
    pub(crate) blocked: f64,
}

/// The size of a lying egg, and the way that it points.
#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct EggShape {
    pub(crate) radius: f64,
    /// The square of the vector from its middle to a focus, as a complex number: the same for either end.
    pub(crate) stretch: [f64; 2],
}

impl EggShape {
    /// Across its middle.
    pub fn width(&self) -> f64 {
        2.0 * self.radius
    }

    /// From end to end.
    pub fn length(&self) -> f64 {
        2.0 * (self.radius * self.radius + libm::hypot(self.stretch[0], self.stretch[1])).sqrt()
    }

    /// Its long axis, in radians to the left of straight ahead, within a quarter turn.
    pub fn heading(&self) -> f64 {
        libm::atan2(self.stretch[1], self.stretch[0]) / 2.0
    }
}

/// An outline, in the plane across the line of sight to its middle.
struct Outline {
    line: Sightline,
    ellipse: Ellipse,
    /// The shares of it that are against something else, and against the picture's border.
    hidden: f64,
    cut: f64,
}

impl Outline {
    fn of(egg: &Instance, detections: &Detections, camera: &Camera, rig: &Rig) -> Option<Self> {
        let line = Sightline::new(ray(camera, egg.bounds.centre())?);
        let scale = f64::from(egg.bounds.width.min(egg.bounds.height)) / 2.0 / camera.intrinsics.focal()[0];
        let (mut fit, mut hidden, mut cut, mut all) = (Fit::default(), 0.0, 0.0, 0.0f64);
        for (point, beyond) in detections.outline(egg) {
            all += 1.0;
            match beyond {
                Beyond::Border => cut += 1.0,
                Beyond::Background if !rig.is_own_part(point, detections.size()) => {
                    ray(camera, point).inspect(|direction| fit.add(line.offset_of(direction) / scale));
                }
                _ => hidden += 1.0,
            }
        }
        // An arc that is too short or too straight has a huge ellipse. The box says more then.
        let of_box = Ellipse { centre: Vector2::zeros(), radius: 1.0, focus: Vector2::zeros(), misfit: 0.0 };
        let fitted = fit.solve().filter(|ellipse| ellipse.centre.norm() < 1.5 && ellipse.radius < 2.5);
        let Ellipse { centre, radius, focus, misfit } = fitted.unwrap_or(of_box);
        Some(Self {
            line: line.moved_by(centre * scale),
            ellipse: Ellipse { centre: Vector2::zeros(), radius: radius * scale, focus: focus * scale, misfit },
            hidden: hidden / all.max(1.0),
            cut: cut / all.max(1.0),
        })
    }

    /// Half of its length, as a tangent.
    fn long_radius(&self) -> f64 {
        libm::hypot(self.ellipse.radius, self.ellipse.focus.norm())
    }

    /// How far off it must be to lie on the floor, were the camera tilted further down by `tilt`.
    fn distance(&self, height: f64, tilt: f64) -> f64 {
        let radius = self.ellipse.radius;
        height / (tilt - self.line.along.z + radius / libm::hypot(1.0, radius)).max(0.0)
    }
}

pub(super) fn read(egg: &Instance, detections: &Detections, camera: &Camera, rig: &Rig) -> EggReading {
    let Some(outline) = Outline::of(egg, detections, camera, rig) else { return EggReading::Unplaced };
    let (height, doubt) = (camera.ground_from_optical.origin().z, 3.0 * rig.tilt_error);
    let is_whole = outline.hidden + outline.cut <= BLOCKED;
    if !rig.assumed && 2.0 * outline.ellipse.radius * outline.distance(height, doubt) > LARGEST * rig.egg_width {
        EggReading::TooLarge
    } else if !rig.assumed
        && is_whole
        && 2.0 * outline.long_radius() * outline.distance(height, -doubt) < SMALLEST * rig.egg_width
    {
        EggReading::TooSmall
    } else {
        place(&outline, camera, rig).map_or(EggReading::Unplaced, EggReading::Placed)
    }
}

fn place(outline: &Outline, camera: &Camera, rig: &Rig) -> Option<EggFix> {
    let Outline { line, ellipse, .. } = outline;
    let (lens, slope) = (vector(camera.ground_from_optical.origin()), Some(-line.along.z).filter(|&down| down > 0.0)?);
    let is_misshapen = ellipse.misfit > RAGGED || outline.long_radius() > SLIMMEST * ellipse.radius;
    let blocked = (outline.hidden + outline.cut).max(if is_misshapen { 2.0 * BLOCKED } else { 0.0 });
    let error = PIXEL_ERROR / camera.intrinsics.focal()[0] + ellipse.radius * (OUTLINE_ERROR + blocked * blocked * 2.0);

    // The size that was seen counts by how well it was seen, against the usual one.
    let (usual, seen) =
        (rig.egg_width / 2.0, outline.distance(lens.z, 0.0) * ellipse.radius / libm::hypot(1.0, ellipse.radius));
    let radius_error = seen * libm::hypot(error / ellipse.radius / 2.0, rig.tilt_error / slope);
    let variety = (VARIETY * usual) * (VARIETY * usual);
    let weight = if rig.assumed { 0.0 } else { variety / (variety + radius_error * radius_error) };
    let radius = usual + weight * (seen - usual);

    let distance = Some((lens.z - radius) / slope).filter(|&distance| distance > 0.0)?;
    let middle = lens + line.along * distance;
    let focus = line.per_floor().try_inverse()? * ellipse.focus * distance;
    let focus = focus.cap_magnitude(radius * (SLIMMEST * SLIMMEST - 1.0).sqrt());
    let covariance = line.tilt_covariance(rig.tilt_error) + Matrix2::identity() * (error * error);
    Some(EggFix {
        position: Point::new(middle.x, middle.y, radius),
        covariance: packed(line.on_floor(covariance, distance)?),
        shape: EggShape { radius, stretch: [focus.x * focus.x - focus.y * focus.y, 2.0 * focus.x * focus.y] },
        hidden: outline.hidden > BLOCKED || is_misshapen && outline.cut == 0.0,
        cut: outline.cut > 0.0,
        direction: line.along,
        error,
        radius_error,
        blocked,
    })
}
