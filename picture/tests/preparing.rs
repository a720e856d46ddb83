//! Resizing and levels.

use clutch_picture::{Levels, Picture, Size};
use image::imageops::{FilterType, resize};
use rand::{Rng, SeedableRng};

#[test]
fn resizing_agrees_with_a_float_triangle_filter() {
    let mut dice = rand_pcg::Pcg64Mcg::seed_from_u64(1);
    for _ in 0..300 {
        let [from, to] = [(); 2].map(|()| Size::new(dice.random_range(1..60), dice.random_range(1..60)));
        let picture = Picture::from_fn(from, |_, _| dice.random());
        let image = image::RgbImage::from_raw(from.width as u32, from.height as u32, picture.bytes().into()).unwrap();
        let expected = resize(&image, to.width as u32, to.height as u32, FilterType::Triangle);
        let resized = picture.resized(to);
        assert_eq!(resized.size(), to);
        assert!(resized.bytes().iter().zip(expected.as_raw()).all(|(a, b)| a.abs_diff(*b) <= 1), "{from} to {to}");
    }
}

#[test]
fn a_flat_colour_survives_any_reduction() {
    let white = Picture::from_fn(Size::new(20_000, 3), |_, _| [255, 0, 77]);
    assert_eq!(white.resized(Size::new(2, 7)).pixels(), [[255, 0, 77]; 14]);
}

fn levels_between(low: u8, high: u8) -> Levels {
    Levels::of(&Picture::from_fn(Size::new(8, 1), |x, _| [if x == 0 { low } else { high }; 3]))
}

#[test]
fn levels_stretch_a_dim_picture_but_never_more_than_fourfold() {
    assert_eq!([40, 90, 140].map(|value| levels_between(40, 140).map(value)), [0, 128, 255]);
    assert!((0..=255).all(|value| levels_between(0, 255).map(value) == value));
    for (low, high) in (0..=255).step_by(5).flat_map(|low| (low..=255).step_by(3).map(move |high| (low, high))) {
        let levels = levels_between(low, high);
        assert!(
            (1..=255).all(|value| (0..=4).contains(&(i32::from(levels.map(value)) - i32::from(levels.map(value - 1)))))
        );
        assert_eq!([levels.map(0), levels.map(255)], [0, 255]);
    }
}
