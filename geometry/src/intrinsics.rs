//! The lens: a pinhole with plumb-bob distortion.

use crate::{Optical, Pixel, Point};

/// How a camera maps directions to pixels.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Intrinsics {
    resolution: [usize; 2],
    focal: [f64; 2],
    centre: Pixel,
    /// k1, k2, p1, p2 and k3.
    distortion: [f64; 5],
}

impl Intrinsics {
    /// The numbers of an OpenCV or ROS calibration, for which the first pixel's centre is at (0, 0).
    /// `distortion` is k1, k2, p1, p2 and k3.
    pub fn calibrated(resolution: [usize; 2], focal: [f64; 2], [cx, cy]: [f64; 2], distortion: [f64; 5]) -> Self {
        Self { resolution, focal, centre: Pixel { x: cx + 0.5, y: cy + 0.5 }, distortion }
    }

    /// An ideal lens that sees `field_of_view` radians along the picture's longer side.
    pub fn ideal(resolution: [usize; 2], field_of_view: f64) -> Self {
        let [width, height] = resolution.map(|side| side as f64);
        let focal = width.max(height) / 2.0 / libm::tan(field_of_view / 2.0);
        Self { resolution, focal: [focal; 2], centre: Pixel { x: width / 2.0, y: height / 2.0 }, distortion: [0.0; 5] }
    }

    /// The same lens at another resolution; `None` if the shape differs, since the picture is then cropped in an unknown way.
    pub fn at_resolution(&self, resolution: [usize; 2]) -> Option<Self> {
        let [x, y] = [0, 1].map(|axis| resolution[axis] as f64 / self.resolution[axis] as f64);
        let (focal, centre) =
            ([self.focal[0] * x, self.focal[1] * y], Pixel { x: self.centre.x * x, y: self.centre.y * y });
        ((x / y - 1.0).abs() < 0.005).then_some(Self { resolution, focal, centre, ..*self })
    }

    /// Width and height, in pixels.
    pub fn resolution(&self) -> [usize; 2] {
        self.resolution
    }

    /// The focal length along x and y, in pixels.
    pub fn focal(&self) -> [f64; 2] {
        self.focal
    }

    /// Where the optical axis meets the picture.
    pub fn centre(&self) -> Pixel {
        self.centre
    }

    /// Where a point appears; `None` if it is not in front of the lens.
    pub fn project(&self, point: Point<Optical>) -> Option<Pixel> {
        let [x, y] = self.distort([point.x / point.z, point.y / point.z]);
        (point.z > 0.0).then(|| Pixel { x: self.centre.x + self.focal[0] * x, y: self.centre.y + self.focal[1] * y })
    }

    /// The point one metre ahead that appears at a pixel; `None` where the distortion cannot be undone.
    pub fn unproject(&self, pixel: Pixel) -> Option<Point<Optical>> {
        let seen = [(pixel.x - self.centre.x) / self.focal[0], (pixel.y - self.centre.y) / self.focal[1]];
        let mut guess = seen;
        for _ in 0..100 {
            let distorted = self.distort(guess);
            let error = [distorted[0] - seen[0], distorted[1] - seen[1]];
            if error[0].abs() + error[1].abs() < 1e-10 {
                return Some(Point::new(guess[0], guess[1], 1.0));
            }
            let gain = self.radial_gain(guess);
            guess = [guess[0] - error[0] / gain, guess[1] - error[1] / gain];
        }
        None
    }

    fn radial_gain(&self, [x, y]: [f64; 2]) -> f64 {
        let ([k1, k2, _, _, k3], r2) = (self.distortion, x * x + y * y);
        1.0 + r2 * (k1 + r2 * (k2 + r2 * k3))
    }

    fn distort(&self, [x, y]: [f64; 2]) -> [f64; 2] {
        let ([_, _, p1, p2, _], r2, gain) = (self.distortion, x * x + y * y, self.radial_gain([x, y]));
        [x * gain + 2.0 * p1 * x * y + p2 * (r2 + 2.0 * x * x), y * gain + p1 * (r2 + 2.0 * y * y) + 2.0 * p2 * x * y]
    }
}
