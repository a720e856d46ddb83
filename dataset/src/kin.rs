//! Holding back some of one owner's photos. Many are frames of one video or views of one nest, and a model that
//! has seen a photo's twin proves nothing on it. So photos are first joined into families, which stay whole.

use clutch_picture::Glance;

/// Photos this alike are always one family; and those up to this alike, while it stays no larger than the share held back.
const TWINS: f32 = 0.06;
const RELATIVES: f32 = 0.5;
/// One photo in so many is held back, up to so many.
const ONE_IN: usize = 7;
const MOST: usize = 60;

/// For each photo, given with the classes that it holds, whether to hold it back. Every class keeps most of its
/// photos to be learnt from. If all photos are one family, none is held back.
pub fn hold_back(photos: &[(Glance, Vec<usize>)]) -> Vec<bool> {
    let wanted = photos.len().div_ceil(ONE_IN).min(MOST);
    let (mut families, mut held) = (families(photos, wanted.div_ceil(3)), vec![false; photos.len()]);
    // From all through the set, and the same each time.
    families.sort_by_key(|family| (family[0] as u32 + 1).wrapping_mul(0x9E37_79B9));
    let classes = photos.iter().flat_map(|(_, classes)| classes.iter().copied()).max().map_or(0, |last| last + 1);
    let holding = |class: usize| (0..photos.len()).filter(move |&at| photos[at].1.contains(&class));
    // First a family for each class, and then any.
    for class in (0..classes).map(Some).chain([None]) {
        for family in &families {
            let count = held.iter().filter(|&&held| held).count();
            let is_wanted = class.map_or(count < wanted, |class| {
                !holding(class).any(|at| held[at]) && family.iter().any(|&at| photos[at].1.contains(&class))
            });
            let leaves_most = |class| {
                2 * holding(class).filter(|at| held[*at] || family.contains(at)).count() <= holding(class).count()
            };
            if is_wanted && 2 * (count + family.len()) <= photos.len() && (0..classes).all(leaves_most) {
                family.iter().for_each(|&at| held[at] = true);
            }
        }
    }
    held
}

/// Joins the most alike first, by Kruskal's method.
fn families(photos: &[(Glance, Vec<usize>)], largest: usize) -> Vec<Vec<usize>> {
    let pairs =
        (0..photos.len()).flat_map(|a| (0..a).map(move |b| (photos[a].0.distance(&photos[b].0), a as u32, b as u32)));
    let mut pairs: Vec<_> = pairs.filter(|&(distance, ..)| distance < RELATIVES).collect();
    pairs.sort_by(|a, b| a.0.total_cmp(&b.0));
    let (mut family_of, mut families): (Vec<usize>, Vec<Vec<usize>>) =
        (0..photos.len()).map(|at| (at, vec![at])).unzip();
    for (distance, a, b) in pairs {
        let [a, b] = [a, b].map(|at| family_of[at as usize]);
        if a != b && (distance < TWINS || families[a].len() + families[b].len() <= largest.max(2)) {
            let joining = std::mem::take(&mut families[b]);
            joining.iter().for_each(|&at| family_of[at] = a);
            families[a].extend(joining);
        }
    }
    families.retain(|family| !family.is_empty());
    families
}

#[cfg(test)]
mod tests {
    use clutch_picture::{Picture, Size};
    use clutch_sketch::{Dice, Throw};
    use rand::{Rng, SeedableRng};

    use super::*;

    #[test]
    fn twins_stay_on_one_side_and_each_class_is_on_both() {
        for seed in 0..20 {
            let dice = &mut Dice::seed_from_u64(seed);
            let views: Vec<_> =
                (0..12).map(|_| Picture::from_fn(Size::new(32, 24), |_, _| [dice.random(); 3])).collect();
            let view_of: Vec<usize> = (0..40).map(|at| if at < 12 { at } else { dice.random_range(0..12) }).collect();
            let mut frame = |view: usize| {
                let mut picture = views[view].clone();
                picture
                    .pixels_mut()
                    .iter_mut()
                    .for_each(|pixel| *pixel = [pixel[0] / 2 + u8::from(dice.chance(0.5)); 3]);
                (Glance::of(&picture), vec![usize::from(view < 5)])
            };
            let photos: Vec<_> = view_of.iter().map(|&view| frame(view)).collect();
            let held = hold_back(&photos);
            assert!((0..40).all(|at| held[at] == held[view_of[at]]), "{seed}");
            for (class, side) in [(0, false), (0, true), (1, false), (1, true)] {
                assert!((0..40).any(|at| photos[at].1 == [class] && held[at] == side), "{seed}");
            }
            assert_eq!(hold_back(&vec![photos[0].clone(); 9]), [false; 9]);
        }
    }
}
