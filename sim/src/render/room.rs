//! The empty coop: a floor of litter between four walls of planks.

use clutch_perception::PATTERNS;
use clutch_picture::{Picture, Size};
use clutch_sketch::{Canvas, Colour, Dice, Floor, Litter, Noise, Throw, colour, ramp, vec2};
use glam::{Vec2, Vec3};

const PLANK_WIDTH: f32 = 0.14;
const WOOD: Colour = Colour::new(0.62, 0.5, 0.37);
/// The floor is one square of litter, this many pixels and metres wide, mirrored over and over.
const TILE_PIXELS: usize = 1024;
const TILE_METRES: f32 = 1.1;
const EGG_PIXELS: f32 = 0.044 / TILE_METRES * TILE_PIXELS as f32;

/// A marker on a wall.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Poster {
    pub(crate) id: usize,
    pub(crate) middle: Vec3,
    /// To its right, as one who faces it sees it.
    pub(crate) right: Vec2,
    /// Of its black square.
    side: f32,
}

impl Poster {
    /// So many on each wall of a pen from the origin to `far`, numbered on from `first`.
    pub(crate) fn all_round(far: Vec2, each: u8, side: f32, first: usize) -> Vec<Self> {
        let corners = [Vec2::ZERO, vec2(far.x, 0.0), far, vec2(0.0, far.y), Vec2::ZERO];
        let places = corners.windows(2).flat_map(|wall| {
            let middle = move |number| wall[0].lerp(wall[1], (f32::from(number) + 0.5) / f32::from(each));
            (0..each).map(move |number| (middle(number).extend(0.22), (wall[0] - wall[1]).normalize()))
        });
        (first..).zip(places).map(|(id, (middle, right))| Self { id, middle, right, side }).collect()
    }

    /// How bright it is at a point of its wall, over a patch `blur` metres wide; `None` beside it.
    fn paper(&self, point: Vec3, blur: f32) -> Option<f32> {
        let (offset, square) = (point - self.middle, self.side / 8.0);
        let at = vec2(offset.truncate().dot(self.right), -offset.z) / square + 5.0;
        let level = |at: Vec2| {
            let [x, y] = at.to_array().map(|at| (at as usize).min(9));
            if PATTERNS[self.id][y][x] { 0.88 } else { 0.1 }
        };
        let spots = [[-0.375, -0.125], [0.125, -0.375], [0.375, 0.125], [-0.125, 0.375]].map(Vec2::from);
        (offset.abs().max_element() < 5.0 * square)
            .then(|| spots.map(|spot| level(at + spot * blur / square)).iter().sum::<f32>() / 4.0)
    }
}

#[derive(Debug)]
pub(crate) struct Room {
    pub(crate) posters: Vec<Poster>,
    /// The walls' least x and y, and their greatest, in metres.
    corners: [Vec2; 2],
    wood: Colour,
    /// The tile, and then at half the size again and again, for the distance.
    floor: Vec<Picture>,
    grain: Noise,
    shade: Noise,
}

impl Room {
    /// Straw, between walls of pale wood.
    pub(crate) fn of_straw(dice: &mut Dice, corners: [Vec2; 2]) -> Self {
        Self::new(dice, corners, Litter::straw(EGG_PIXELS), WOOD)
    }

    /// Any litter, and any wood.
    pub(crate) fn random(dice: &mut Dice, corners: [Vec2; 2]) -> Self {
        let litter = if dice.chance(0.4) { Litter::straw(EGG_PIXELS) } else { Litter::random(dice, EGG_PIXELS) };
        let wood = WOOD * dice.tint(0.08) * dice.between(0.7, 1.2);
        Self::new(dice, corners, litter, wood)
    }

    fn new(dice: &mut Dice, corners: [Vec2; 2], litter: Litter, wood: Colour) -> Self {
        let mut tile = Canvas::new(Size::new(TILE_PIXELS, TILE_PIXELS), Colour::ZERO);
        let floor = Floor::everywhere(&tile);
        litter.cover(&mut tile, dice, &floor);
        let floor =
            std::iter::successors(Some(tile.to_picture()), |finer| Some(finer.resized(finer.size().scaled(0.5))));
        let grain = Noise::grain(dice, vec2(0.6, 0.02), std::f32::consts::FRAC_PI_2);
        Self {
            posters: Vec::new(),
            corners,
            wood,
            floor: floor.take(6).collect(),
            grain,
            shade: Noise::smooth(dice, 0.5),
        }
    }

    /// The colour that a ray meets, and after how many times its length.
    /// `spread` is how far it is from the next pixel's ray, per unit of that.
    #[inline]
    pub(crate) fn meet(&self, origin: Vec3, ray: Vec3, spread: f32) -> (Colour, f32) {
        let ahead = |reach: f32| if reach > 0.0 { reach } else { f32::INFINITY };
        let [least, greatest] = self.corners;
        let walls =
            (Vec2::select(ray.truncate().cmpgt(Vec2::ZERO), greatest, least) - origin.truncate()) / ray.truncate();
        let (to_floor, to_end, to_side) = (ahead(-origin.z / ray.z), ahead(walls.x), ahead(walls.y));
        let reach = to_floor.min(to_end).min(to_side).min(100.0);
        let hit = origin + ray * reach;
        if reach == to_floor {
            let from_walls = (greatest - hit.truncate()).min(hit.truncate() - least).min_element();
            let light = (0.9 + 0.12 * self.shade.at(hit.truncate())) * (0.65 + 0.35 * ramp(0.0, 0.3, from_walls));
            return (self.litter(hit, reach * spread / (-ray.z).sqrt()) * light, reach);
        }
        let (along, light) = if reach == to_end { (hit.y, 1.0) } else { (hit.x, 0.85) };
        let posters = self.posters.iter().filter(|poster| (hit - poster.middle).abs().max_element() < poster.side);
        if let Some(paper) = { posters }.find_map(|poster| poster.paper(hit, 1.5 * reach * spread)) {
            return (Colour::splat(paper * light), reach);
        }
        let (plank, across) = ((along / PLANK_WIDTH).floor(), (along / PLANK_WIDTH).rem_euclid(1.0));
        let gap = 0.45 + 0.55 * ramp(0.0, 0.07, across.min(1.0 - across));
        let wood = 1.0 + 0.1 * (plank * 2.4).sin() + 0.12 * self.grain.at(vec2(along, hit.z + plank));
        (self.wood * wood * gap * light * (0.7 + 0.3 * ramp(0.0, 0.25, hit.z)), reach)
    }

    /// The floor's colour over a patch `blur` metres wide.
    #[inline]
    fn litter(&self, at: Vec3, blur: f32) -> Colour {
        let level = ((blur / TILE_METRES * TILE_PIXELS as f32) as u32).max(1).ilog2() as usize;
        let tile = &self.floor[level.min(self.floor.len() - 1)];
        let texel = |metres: f32| {
            let turns = metres.abs() / TILE_METRES;
            let share = if (turns as u32).is_multiple_of(2) { turns.fract() } else { 1.0 - turns.fract() };
            let at = share * (tile.size().width as f32 - 1.01);
            (at as usize, at.fract())
        };
        let ((x, s), (y, t)) = (texel(at.x + 0.2), texel(at.y + TILE_METRES * 2.5));
        let along = |y: usize| colour(tile.row(y)[x]).lerp(colour(tile.row(y)[x + 1]), s);
        along(y).lerp(along(y + 1), t)
    }
}
