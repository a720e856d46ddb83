//! A scene while it is being built.

use clutch_picture::Size;
use clutch_sketch::{Canvas, Colour, Dice, Floor, Light, Litter, Noise, Throw, Vec2, draw_mesh, draw_post, luma, vec2};

use super::scene::{Object, Scene};
use super::{Augmentation, camera};

/// In pixels.
pub(super) const NARROWEST_EGG: f32 = 10.0;
pub(super) const WIDEST_EGG: f32 = 150.0;

/// A box of the canvas, and its colours and owners before something was put there.
pub(super) struct Underneath([Vec2; 2], Vec<(Colour, u16)>);

pub(super) struct Stage {
    pub canvas: Canvas,
    pub dice: Dice,
    pub light: Light,
    /// How wide an egg is here, in pixels. It sets the scale of the litter too.
    pub egg_width: f32,
    /// Whether the backdrop holds something that was taken for an egg. Eggs then lie as it does: alone, as large and as
    /// well lit. Otherwise the network tells them apart by those, and gives up real eggs too.
    pub has_lookalike: bool,
    pub floor: Floor,
    pub litter: Option<Litter>,
    objects: Vec<Object>,
}

impl Stage {
    pub(super) fn new(size: Size, mut dice: Dice) -> Self {
        // Mostly the sizes that a robot or a nest-box camera sees; sometimes far off, or right in front.
        let egg_width = if dice.chance(0.7) {
            dice.scale_between(18.0, 70.0)
        } else {
            dice.scale_between(NARROWEST_EGG, WIDEST_EGG)
        };
        let (canvas, light) = (Canvas::new(size, Colour::ZERO), Light::random(&mut dice));
        Self {
            floor: Floor::everywhere(&canvas),
            canvas,
            dice,
            light,
            egg_width,
            has_lookalike: false,
            litter: None,
            objects: Vec::new(),
        }
    }

    /// Registers an object that would cover `area` pixels if all of it were in view, and gives its owner number.
    pub(super) fn enlist(&mut self, class: Option<usize>, ignore: bool, area: f32, is_egg: bool) -> u16 {
        // A patch of feathers is still a hen; a patch of shell could be anything.
        let min_pixels = if is_egg { (0.2 * area).max(30.0) } else { (0.02 * area).max(60.0) };
        if self.objects.len() < usize::from(u16::MAX) {
            self.objects.push(Object { class, ignore, min_pixels });
        }
        self.objects.len() as u16
    }

    /// `scale` both ways, but a little squeezed, and mirrored every other time.
    pub(super) fn squeezed(&mut self, scale: f32) -> Vec2 {
        let squeeze = self.dice.scale_between(0.94, 1.06);
        vec2(if self.dice.chance(0.5) { squeeze } else { -squeeze }, 1.0 / squeeze) * scale
    }

    pub(super) fn spot_on_floor(&mut self) -> Vec2 {
        let corner = self.canvas.corner();
        let mut spots = [(); 6].map(|()| self.dice.point(corner)).into_iter();
        spots.find(|&spot| self.floor.holds(spot)).unwrap_or(corner * vec2(0.5, 0.9))
    }

    /// Notes what is in a box now, for [`Stage::bury`].
    pub(super) fn remember(&mut self, area: [Vec2; 2]) -> Underneath {
        let mut pixels = Vec::new();
        self.canvas.visit(area, |_, colour, owner| pixels.push((*colour, *owner)));
        Underneath(area, pixels)
    }

    /// Sinks what was just put down: past a ragged line through `level`, whatever was there before comes back.
    pub(super) fn bury(&mut self, Underneath(area, pixels): Underneath, level: Vec2, down: Vec2, raggedness: f32) {
        let (edge, mut pixels) = (Noise::rough(&mut self.dice, 2.3 * raggedness), pixels.into_iter());
        self.canvas.visit(area, |point, colour, owner| {
            let below = (point - level).dot(down) + raggedness * edge.at(point);
            if let Some((old_colour, old_owner)) = pixels.next().filter(|_| below > 0.0) {
                (*colour, *owner) = (colour.lerp(old_colour, below.min(1.0)), old_owner);
            }
        });
    }

    /// The gains that make something bright enough, and tinted enough, to belong at this spot.
    pub(super) fn exposure_at(&mut self, spot: Vec2, radius: f32) -> Colour {
        let around = self.canvas.colour_near(spot, radius) + 0.03;
        let brightness = 1.0 + ((luma(around) / 0.5).clamp(0.3, 1.15) - 1.0) * self.dice.between(0.1, 1.0);
        Colour::ONE.lerp(around / luma(around), self.dice.between(0.0, 0.2)) * brightness
    }

    /// Now and then, a post or wire mesh between the camera and everything else.
    pub(super) fn add_foreground(&mut self) {
        if self.dice.chance(0.14) {
            draw_post(&mut self.canvas, &mut self.dice);
        }
        if self.dice.chance(0.06) {
            draw_mesh(&mut self.canvas, &mut self.dice);
        }
    }

    pub(super) fn photograph(mut self, odds: &Augmentation, classes: usize) -> Scene {
        let owners = self.canvas.owners().to_vec();
        let mut in_view = vec![0.0; self.objects.len() + 1];
        owners.iter().for_each(|&owner| in_view[usize::from(owner)] += 1.0);
        for (object, pixels) in self.objects.iter_mut().zip(&in_view[1..]) {
            object.ignore |= *pixels < object.min_pixels;
        }
        Scene {
            picture: camera::photograph(self.canvas, &mut self.dice, odds, self.egg_width),
            owners,
            objects: self.objects,
            classes,
        }
    }
}
