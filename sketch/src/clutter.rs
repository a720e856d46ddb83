//! Things that are not eggs but might be taken for one, and things that stand in the way.

use std::f32::consts::TAU;

use rand::Rng;

use crate::walls::surface_colour;
use crate::{Canvas, Colour, Dice, Egg, Light, Mark, Noise, Oval, Throw, Vec2, ramp, vec2};

/// Draws one decoy about `radius` pixels across its half. Each has some of an egg's looks, never all.
pub fn draw_decoy(canvas: &mut Canvas, dice: &mut Dice, centre: Vec2, radius: f32, light: &Light) {
    let oval = Oval::new(centre, vec2(dice.between(1.0, 1.5), 1.0) * radius, dice.angle());
    match dice.random_range(0..16) {
        0..=2 => stone(canvas, dice, oval, light),
        3..=5 | 12 => ball(canvas, dice, Oval { radii: Vec2::splat(radius), ..oval }, light),
        6 | 7 => wheel(canvas, dice, oval),
        8 | 9 => limb(canvas, dice, oval, light),
        10 => glare(canvas, dice, oval),
        13 | 14 => leaves(canvas, dice, oval),
        _ => bulb(canvas, dice, oval, light),
    }
}

/// An uneven outline: for a point in an oval's own frame, its distance from the middle, 1 at the edge.
pub fn ragged_outline(dice: &mut Dice, roughness: f32) -> impl Fn(Vec2) -> f32 + use<> {
    let size = dice.between(0.7, 1.6);
    let bumps = Noise::rough(dice, size);
    move |local| local.length() * (1.0 + roughness * (0.5 + bumps.at(local.normalize_or_zero())).max(-0.3))
}

/// A stone, a clod or a potato: the colour may be an egg's, the outline and the surface are not.
fn stone(canvas: &mut Canvas, dice: &mut Dice, oval: Oval, light: &Light) {
    let colour = if dice.chance(0.4) { Egg::random_shell(dice) * 0.85 } else { surface_colour(dice) };
    let (roughness, pitted) = (dice.between(0.25, 0.6), dice.between(0.08, 0.4));
    let (outline, pits, dents) = (ragged_outline(dice, roughness), Noise::rough(dice, 0.35), Noise::smooth(dice, 0.7));
    light.ground_shadow(canvas, Oval { radii: oval.radii * 0.8, ..oval });
    canvas.paint(oval.reach(1.25), Mark::BACKGROUND, |point| {
        let local = oval.local(point);
        let coverage = oval.coverage(outline(local));
        (coverage > 0.0).then(|| {
            let slope = oval.axis.rotate(local) * 0.7 + 0.4 * vec2(dents.at(local), dents.at(local + 9.0));
            (light.on_round(slope, colour * (1.0 + pitted * pits.at(local)), 0.0), coverage)
        })
    });
}

/// Leaves, petals, chips or scraps: small and pale like distant eggs, but flat and with corners.
fn leaves(canvas: &mut Canvas, dice: &mut Dice, around: Oval) {
    let colour = if dice.chance(0.75) { Egg::random_shell(dice) } else { dice.pick(&[[150, 170, 90], [200, 170, 70]]) };
    for _ in 0..dice.random_range(1..7) {
        let centre = around.centre + Vec2::from_angle(dice.angle()) * around.radii.y * dice.between(0.0, 5.0);
        let radii = vec2(dice.between(1.0, 2.0), 1.0) * around.radii.y * dice.between(0.4, 1.0);
        let (oval, veins) = (Oval::new(centre, radii, dice.angle()), Noise::rough(dice, 0.8));
        let (sides, veined, colour) =
            (dice.random_range(3..6u8), dice.between(0.03, 0.3), colour * dice.between(0.6, 1.05));
        let edge = |side| {
            Vec2::from_angle(f32::from(side) / f32::from(sides) * TAU + dice.between(-0.4, 0.4))
                * dice.between(1.1, 2.0)
        };
        let edges: Vec<Vec2> = (0..sides).map(edge).collect();
        canvas.shadow(
            Oval { centre: centre + 0.15 * radii.y, radii: radii * 0.8, ..oval },
            dice.between(0.0, 0.4),
            0.4,
        );
        canvas.paint(oval.reach(1.4), Mark::BACKGROUND, |point| {
            let local = oval.local(point);
            let reach = edges.iter().fold(local.length() / 1.3, |most, edge| most.max(edge.dot(local)));
            Some((
                colour * (1.0 + veined * veins.at(local)),
                oval.coverage(reach * (1.0 + 0.2 * veins.at(2.0 * local))),
            ))
        });
    }
}

/// A ball or a fruit: as smooth as an egg, but exactly round, and mostly of a colour or pattern that no shell has.
fn ball(canvas: &mut Canvas, dice: &mut Dice, oval: Oval, light: &Light) {
    const BRIGHT: [[u8; 3]; 12] = [
        [250, 190, 70],
        [240, 170, 60],
        [235, 205, 90],
        [245, 248, 250],
        [255, 140, 10],
        [255, 170, 20],
        [250, 110, 20],
        [220, 30, 30],
        [200, 230, 40],
        [40, 90, 220],
        [40, 160, 60],
        [30, 30, 34],
    ];
    let (patterned, logo, print) =
        (dice.chance(0.15), Vec2::from_angle(dice.angle()) * dice.between(0.0, 1.4), Noise::smooth(dice, 0.12));
    let colour = if patterned { Colour::splat(0.95) } else { dice.pick(&BRIGHT) * dice.tint(0.06) };
    let (ink, gloss, seam) = (dice.colour() * 0.6, dice.between(-0.4, 0.7).max(0.0), dice.between(0.5, 1.3));
    light.ground_shadow(canvas, oval);
    canvas.paint(oval.reach(1.0), Mark::BACKGROUND, |point| {
        let local = oval.local(point);
        let coverage = oval.coverage(local.length());
        let inked = if patterned {
            ramp(0.14, 0.08, ((local.abs() - Vec2::X * 1.3).length() - seam).abs())
        } else {
            ramp(0.4, 0.3, local.distance(logo)) * ramp(0.0, 0.3, print.at(local))
        };
        (coverage > 0.0).then(|| (light.on_round(oval.axis.rotate(local), colour.lerp(ink, inked), gloss), coverage))
    });
}

/// A wheel, a lid, a dish or a hole: flat rings.
fn wheel(canvas: &mut Canvas, dice: &mut Dice, oval: Oval) {
    let mut ring = oval;
    for _ in 0..dice.random_range(2..5) {
        let (colour, tilt) = (surface_colour(dice), Vec2::from_angle(dice.angle()) * dice.between(0.0, 0.2));
        canvas.paint(ring.reach(1.0), Mark::BACKGROUND, |point| {
            let local = ring.local(point);
            let rim = 1.0 - 0.4 * ramp(0.85, 1.0, local.length());
            Some((colour * rim * (1.0 + local.dot(tilt)), ring.coverage(local.length())))
        });
        ring.radii *= dice.between(0.3, 0.8);
    }
}

/// A knee, a finger, a pipe or a robot's leg: round at the end like an egg, but it goes on.
fn limb(canvas: &mut Canvas, dice: &mut Dice, oval: Oval, light: &Light) {
    let colour = if dice.chance(0.6) { Egg::random_shell(dice) } else { surface_colour(dice) };
    let (radius, gloss) = (oval.radii.y, dice.between(0.0, 0.25));
    for _ in 0..dice.random_range(1..3) {
        let (along, length) = (Vec2::from_angle(dice.angle()), radius * dice.between(3.5, 12.0));
        let end = oval.centre + along * length;
        canvas.paint([oval.centre.min(end) - radius, oval.centre.max(end) + radius], Mark::BACKGROUND, |point| {
            let offset = point - oval.centre;
            let slope = (offset - along * offset.dot(along).clamp(0.0, length)) / radius;
            let coverage = oval.coverage(slope.length());
            (coverage > 0.0).then(|| (light.on_round(slope, colour, gloss), coverage))
        });
    }
}

/// A fleck of sun or a lamp: bright and oval, with a soft edge and no shadow.
fn glare(canvas: &mut Canvas, dice: &mut Dice, oval: Oval) {
    let (gain, veil, softness) = (dice.between(0.3, 1.2), dice.between(0.0, 0.5), dice.between(0.25, 0.7));
    canvas.visit(oval.reach(1.0 + softness), |point, colour, _| {
        *colour += (*colour * gain + veil) * ramp(1.0 + softness, 1.0 - softness, oval.local(point).length());
    });
}

/// An onion or a head of garlic: an egg's colour, but squat and streaked, with a tip and a root.
fn bulb(canvas: &mut Canvas, dice: &mut Dice, oval: Oval, light: &Light) {
    let colour = dice.pick(&[[206, 140, 70], [222, 176, 110], [140, 50, 70], [236, 228, 214]]) * dice.tint(0.05);
    let (skin, streaked, gloss) =
        (Noise::grain(dice, vec2(3.0, 0.2), 0.0), dice.between(0.12, 0.35), dice.between(0.1, 0.4));
    let (tip_length, root) = (dice.between(0.0, 0.7), Vec2::X * dice.between(-1.2, 0.3));
    let oval = Oval { radii: vec2(dice.between(0.85, 1.05), 1.0) * oval.radii.y, ..oval };
    light.ground_shadow(canvas, oval);
    canvas.paint(oval.reach(1.6), Mark::BACKGROUND, |point| {
        let local = oval.local(point);
        let tip = 1.0 + tip_length * ramp(0.9, 1.05, local.normalize_or_zero().x).powi(2);
        let coverage = oval.coverage(local.length() / tip);
        (coverage > 0.0).then(|| {
            let meridian = vec2(local.x, local.y / (1.05 - local.x * local.x).max(0.05).sqrt());
            let surface =
                colour * (1.0 + streaked * skin.at(meridian)) * (1.0 - 0.6 * ramp(0.3, 0.1, local.distance(root)));
            (light.on_round(oval.axis.rotate(local / tip), surface, gloss), coverage)
        })
    });
}

/// A post, a perch or the lip of a nest box, across the whole picture. It hides what is behind it.
pub fn draw_post(canvas: &mut Canvas, dice: &mut Dice) {
    let corner = canvas.corner();
    let upright = if dice.chance(0.5) { std::f32::consts::FRAC_PI_2 } else { 0.0 };
    let (through, along) =
        (dice.point(corner), Vec2::from_angle(upright + dice.between(-0.15, 0.15)) * corner.length());
    let (colour, shading) = (surface_colour(dice) * dice.between(0.5, 1.05), dice.between(0.0, 0.35));
    let shader = |across: f32| (colour * (1.0 - shading * (across - 0.3).powi(2) / 1.7), 1.0);
    canvas.stroke([through - along, through + along], dice.scale_between(4.0, 30.0), Mark::BACKGROUND, shader);
}

/// Wire mesh in front of everything. What is behind it keeps its label.
pub fn draw_mesh(canvas: &mut Canvas, dice: &mut Dice) {
    let (middle, reach) = (canvas.corner() / 2.0, canvas.corner().length() / 2.0);
    let (pitch, colour, angle) = (dice.scale_between(12.0, 70.0), Colour::splat(dice.between(0.1, 0.85)), dice.angle());
    let half_width = (pitch * dice.between(0.012, 0.04)).max(0.35);
    for along in [angle, angle + dice.between(1.1, 1.6)].map(Vec2::from_angle) {
        for wire in 0..=(2.0 * reach / pitch) as usize {
            let through = middle + along.perp() * (wire as f32 * pitch - reach);
            canvas
                .stroke([through - along * reach, through + along * reach], half_width, Mark::Keep, |_| (colour, 0.9));
        }
    }
}
