//! Composed scenes, their targets, and scores.

use clutch_dataset::{Augmentation, Composer, Dataset, Labelled, Scorecard, Split, Survey, Targets};
use clutch_picture::{Bounds, Picture, Size, encode_grey_png};
use tempfile::TempDir;

const SIZE: Size = Size::new(100, 80);
const HEN: Bounds = Bounds { x: 5.0, y: 5.0, width: 30.0, height: 60.0 };
const EGG: Bounds = Bounds { x: 50.0, y: 25.0, width: 40.0, height: 30.0 };

/// A blue hen (1), a red egg (2), and a strip to ignore (255), on black.
fn mark(x: usize, y: usize) -> u8 {
    match (x, y) {
        (5..35, 5..65) => 1,
        (_, 70..) => 255,
        _ => 2 * u8::from(((x as f32 - 69.5) / 20.0).hypot((y as f32 - 39.5) / 15.0) < 1.0),
    }
}

fn marks() -> Vec<u8> {
    (0..SIZE.area()).map(|at| mark(at % SIZE.width, at / SIZE.width)).collect()
}

fn set(photos: usize) -> (TempDir, Dataset) {
    let folder = tempfile::tempdir().unwrap();
    let picture = Picture::from_fn(SIZE, |x, y| [250 * u8::from(mark(x, y) == 2), 0, 250 * u8::from(mark(x, y) == 1)]);
    for number in 0..photos {
        std::fs::write(folder.path().join(format!("{number:02}.png")), picture.to_png()).unwrap();
        std::fs::write(folder.path().join(format!("{number:02}_mask.png")), encode_grey_png(&marks(), SIZE)).unwrap();
    }
    let dataset = Dataset::open(folder.path()).unwrap();
    (folder, dataset)
}

fn composer(dataset: &Dataset, odds: Augmentation) -> Composer {
    let split = Split::new(dataset, &Survey::of(dataset), Vec::new(), &[]).unwrap();
    Composer::new(split.training, &dataset.classes, odds, 160 * 160)
}

#[test]
fn a_scene_depends_only_on_its_seed_and_index() {
    let (_folder, dataset) = set(1);
    let scene =
        |seed, index| composer(&dataset, Augmentation::default()).scene(seed, index, Size::new(96, 64)).unwrap();
    let shared = composer(&dataset, Augmentation::default());
    for index in (0..40).rev() {
        assert_eq!(shared.scene(1, index, Size::new(96, 64)).unwrap(), scene(1, index));
        assert_ne!(scene(1, index), scene(2, index));
    }
}

#[test]
fn labels_follow_the_pixels_through_scaling_and_turning() {
    let (_folder, dataset) = set(1);
    let odds = Augmentation {
        photo: 1.0,
        eggs: 0.0,
        paste: 0.0,
        decoys: 0.0,
        bad_light: 0.0,
        bad_camera: 0.0,
        ..Augmentation::default()
    };
    let (composer, mut right, mut all) = (composer(&dataset, odds), 0, 0);
    for index in 0..60 {
        let Labelled { picture, regions } = composer.scene(1, index, Size::new(128, 128)).unwrap().into();
        for (region, (x, y)) in regions
            .iter()
            .filter(|region| !region.ignore)
            .flat_map(|region| region.mask.pixels().map(move |at| (region, at)))
        {
            let [red, _, blue] = picture.row(y)[x];
            right += usize::from(if region.class == Some(1) { red > blue } else { blue > red });
            all += 1;
        }
    }
    assert!(all > 50_000 && right * 100 > all * 99, "{right} of {all}");
}

#[test]
fn targets_cover_each_object_and_peak_inside_it() {
    let (_folder, dataset) = set(1);
    let (composer, mut eggs) = (composer(&dataset, Augmentation::default()), 0);
    for index in 0..150 {
        let scene = composer.scene(1, index, Size::new(128, 96)).unwrap();
        let (targets, photo) = (Targets::of(&scene, 4), Labelled::from(scene));
        let cell = |(x, y): (usize, usize)| y / 4 * 32 + x / 4;
        for class in 0..2 {
            let (shares, cores) = (&targets.shares[class * 768..][..768], &targets.cores[class * 768..][..768]);
            let objects = || photo.regions.iter().filter(|region| region.is_instance_of(class));
            assert_eq!(
                shares.iter().sum::<f32>() * 16.0,
                objects().map(|region| region.mask.area()).sum::<usize>() as f32
            );
            assert!(objects().all(|region| region.mask.pixels().any(|at| cores[cell(at)] > 0.5)), "scene {index}");
            eggs += class * objects().count();
        }
        let mut ignored = photo.regions.iter().filter(|region| region.ignore).flat_map(|region| region.mask.pixels());
        assert!(ignored.all(|at| targets.weights[cell(at)] == 0.0));
    }
    assert!(eggs > 150);
}

#[test]
fn the_last_eighth_is_held_out() {
    let (_folder, dataset) = set(17);
    let survey = Survey::of(&dataset);
    let split = Split::new(&dataset, &survey, Vec::new(), &[]).unwrap();
    let held: Vec<_> = split.held_out.photos.iter().map(|(entry, _)| entry.photo.file_name().unwrap()).collect();
    assert_eq!((split.training.photos.len(), held), (15, vec!["15.png".as_ref(), "16.png".as_ref()]));
    assert!(Split::new(&dataset, &survey, Vec::new(), &["barn".into()]).unwrap_err().contains("no source \"barn\""));
}

#[test]
fn reports_match_once_and_ignored_regions_count_neither_way() {
    let (_folder, dataset) = set(1);
    let photo = dataset.entries[0].load().unwrap();
    // The model numbers its classes the other way round, and sees only the upper third of the hen.
    let mut card = Scorecard::new(&dataset.classes, ["Eggs", "hen"].into_iter());
    let seen: Vec<u8> = marks()
        .iter()
        .enumerate()
        .map(|(at, mark)| if *mark == 1 { 2 * u8::from(at < 2500) } else { u8::from(*mark > 1) })
        .collect();
    let reports = [
        (0, EGG, 0.6),
        (0, EGG, 0.9),
        (0, [10.0, 71.0, 9.0, 9.0].into(), 0.8),
        (1, Bounds { height: 20.0, ..HEN }, 0.9),
    ];
    card.add("nest", &photo, &reports, &seen);
    let (hen, egg) = (card.overall(0), card.overall(1));
    assert_eq!([egg.precision, egg.recall, egg.f1, egg.iou], [0.5, 1.0, 2.0 / 3.0, 1.0]);
    assert_eq!([hen.f1, hen.iou, hen.large_recall], [0.0, 1.0 / 3.0, 0.0]);
    assert_eq!(card.pooled_f1(1, 0.7), 1.0);
}
