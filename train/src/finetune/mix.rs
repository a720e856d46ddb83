//! What is trained on: a subset for each of the user's inputs, and synthetic scenes on which the model must not change.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use clutch_dataset::{
    Augmentation, CHICKEN, Composer, EGG, MODEL_LABELLED, PhotoSummary, SceneSources, SourcePhoto, floor_class,
    hold_out,
};
use clutch_inference::Model;
use clutch_train_cli::FinetuneArguments;
use sha2::{Digest, Sha256};

use super::inputs::{InputReader, Photo, PhotoSet};
use super::verdict::Evidence;
use crate::distributed::ProcessGroup;
use crate::engine::int8_detector;
use crate::mining;
use crate::parallel::ThreadPool;
use crate::thresholds::MIN_THRESHOLD;

/// This many consecutive scenes come from the same subset, so that a micro-batch never mixes subsets.
pub const SCENES_PER_BLOCK: u64 = 3;
/// One block in this many is rehearsal.
const REHEARSAL_INTERVAL: u64 = 4;
/// If no photo can be held out, the models are compared on up to this many of the training photos.
const MAX_FALLBACK_TEST_PHOTOS: usize = 20;

pub struct TrainingMix {
    pub subsets: Vec<Subset>,
    /// Composes synthetic scenes of other coops, on which the old model's answers are the targets.
    pub rehearsal: Composer,
    pub classes: Vec<String>,
    /// Changes when the photos or their labels do.
    pub digest: String,
}

/// Where one scene comes from.
pub struct SceneSource<'a> {
    pub composer: &'a Composer,
    /// The classes whose labels are used. The old model supplies the targets of the others.
    pub labelled_classes: &'a [usize],
    /// Whether its labels of the floor are only the strip that the robot walked on.
    pub has_walked_floor: bool,
}

impl TrainingMix {
    pub fn new(arguments: &FinetuneArguments, reader: &InputReader, old: &Model) -> Result<Self> {
        let mut subsets = Vec::new();
        let mut digest = Sha256::new();
        if arguments.no_hens {
            digest.update("no hens");
        }
        for path in &arguments.data {
            let set = reader.read_labelled(path, &arguments.classes)?;
            update_digest(&mut digest, &set);
            subsets.push(Subset::labelled(path, set, reader)?);
        }

        let egg_class =
            || reader.class_named(EGG).context("the model has no class \"egg\", so --empty has nothing to teach it");
        let mut egg_photos = Vec::new();
        if let Some(path) = &arguments.eggs {
            let set = reader.read_eggs_on_cloth(path, egg_class()?)?;
            update_digest(&mut digest, &set);
            egg_photos = set.photos;
        }
        for path in &arguments.empty {
            let set = reader.read_empty(path)?;
            update_digest(&mut digest, &set);
            let drawn_hens = reader.class_named(CHICKEN).filter(|_| arguments.no_hens);
            let mut subset = Subset::without_eggs(path, set, egg_class()?, drawn_hens, &egg_photos, reader);
            subset.mine_false_eggs(old, &reader.classes)?;
            subsets.push(subset);
        }

        let classes = reader.classes.clone();
        for subset in &subsets {
            tracing::info!("{}", subset.description(&classes));
        }
        let mut augmentation = Augmentation { litter: 0.8, paste: 0.6, ..Augmentation::default() };
        // Rehearsing decoys keeps the old answers to look-alikes, which an empty coop is meant to change.
        if arguments.empty.is_empty() {
            augmentation.decoys = 0.9;
        }
        let rehearsal = Composer::new(SceneSources::default(), &classes, augmentation, reader.input_area)
            .with_synthetic_classes(reader.class_named(EGG), reader.class_named(CHICKEN));
        Ok(Self { subsets, rehearsal, classes, digest: format!("{:.16x}", digest.finalize()) })
    }

    /// The subsets take turns, block by block, between the blocks of rehearsal.
    pub fn source_of(&self, scene: u64) -> SceneSource<'_> {
        let block = scene / SCENES_PER_BLOCK;
        if block.is_multiple_of(REHEARSAL_INTERVAL) {
            return SceneSource { composer: &self.rehearsal, labelled_classes: &[], has_walked_floor: false };
        }
        let turn = (block - block / REHEARSAL_INTERVAL) as usize;
        let subset = &self.subsets[turn % self.subsets.len()];
        let teaches_floor = floor_class(&self.classes).is_some_and(|floor| subset.labelled_classes.contains(&floor));
        SceneSource {
            composer: &subset.composer,
            labelled_classes: &subset.labelled_classes,
            has_walked_floor: teaches_floor && subset.evidence() == Evidence::Empty,
        }
    }

    pub fn training_photos(&self) -> usize {
        self.subsets.iter().map(|subset| subset.training_photos).sum()
    }

    pub fn description(&self) -> String {
        self.subsets.iter().map(|subset| subset.description(&self.classes)).collect::<Vec<_>>().join(". ")
    }
}

fn update_digest(digest: &mut Sha256, set: &PhotoSet) {
    digest.update(&set.label_fingerprint);
    for photo in &set.photos {
        digest.update(format!("{:?}", photo.thumbnail));
    }
}

/// One of the user's inputs, split into photos to train on and photos to test on.
pub struct Subset {
    /// The input, as the user named it.
    pub name: String,
    composer: Composer,
    /// The classes that it teaches, in ascending order. Only the labels of the floor may be partial.
    pub labelled_classes: Vec<usize>,
    training_photos: usize,
    /// The photos that the models are compared on.
    pub test_photos: Vec<Photo>,
    /// If this is false, no photo could be held out, and `test_photos` are training photos.
    has_held_out_photos: bool,
    /// For an input without eggs, this composes scenes with eggs from the test photos.
    pub test_composer: Option<Composer>,
    pub warnings: Vec<String>,
}

impl Subset {
    fn labelled(path: &Path, set: PhotoSet, reader: &InputReader) -> Result<Self> {
        let labelled_classes: Vec<usize> =
            (0..reader.classes.len()).filter(|&class| set.has_instance_of(class)).collect();
        ensure!(
            !labelled_classes.is_empty(),
            "{} has no labelled {}; name yours with --class FROM=TO, or give photos without eggs to --empty",
            path.display(),
            reader.classes.join(" or ")
        );
        // Without many decoys, a coop that has no look-alikes teaches the model to take anything round for an egg.
        let augmentation = Augmentation {
            photo: 0.9,
            eggs: 0.35,
            drawn: 0.2,
            paste: 0.45,
            decoys: 0.8,
            bad_light: 0.3,
            bad_camera: 0.3,
            ..Augmentation::default()
        };
        let composer_for = |photos: &[Photo]| {
            let sources = SceneSources { photos: source_photos(photos), backgrounds: Vec::new() };
            Composer::new(sources, &reader.classes, augmentation.clone(), reader.input_area).in_domain()
        };
        Ok(Self::new(path, set, labelled_classes, composer_for))
    }

    /// The frames become backgrounds. Eggs are drawn into them, or cut out of `egg_photos` and pasted.
    /// If the frames show no hens, those are drawn into them too, as the class `drawn_hens`.
    fn without_eggs(
        path: &Path,
        set: PhotoSet,
        egg: usize,
        drawn_hens: Option<usize>,
        egg_photos: &[Photo],
        reader: &InputReader,
    ) -> Self {
        let augmentation = Augmentation {
            photo: 0.0,
            eggs: 0.75,
            drawn: 0.3,
            litter: 0.0,
            mistakes: 0.7,
            decoys: 0.25,
            bad_light: 0.15,
            bad_camera: 0.3,
            ..Augmentation::default()
        };
        let composer_for = |frames: &[Photo]| {
            let backgrounds = frames.iter().map(|frame| frame.entry.clone()).collect();
            let sources = SceneSources { photos: source_photos(egg_photos), backgrounds };
            Composer::new(sources, &reader.classes, augmentation.clone(), reader.input_area)
                .in_domain()
                .with_synthetic_classes(Some(egg), drawn_hens)
        };
        let is_labelled = |&class: &usize| class == egg || Some(class) == drawn_hens || set.has_instance_of(class);
        let labelled_classes = (0..reader.classes.len()).filter(is_labelled).collect();
        let mut subset = Self::new(path, set, labelled_classes, composer_for);
        if drawn_hens.is_some() {
            let warning = format!("{}: has no real hens to test on; see that the new model finds yours", subset.name);
            tracing::warn!("{warning}");
            subset.warnings.push(warning);
        }
        subset.test_composer = Some(composer_for(&subset.test_photos));
        subset
    }

    fn new(
        path: &Path,
        set: PhotoSet,
        labelled_classes: Vec<usize>,
        composer_for: impl Fn(&[Photo]) -> Composer,
    ) -> Self {
        let name = path.display().to_string();
        let PhotoSet { photos, mut warnings, .. } = set;
        let PhotoSplit { training, held_out } = split(photos);
        let has_held_out_photos = !held_out.is_empty();
        let test_photos = if has_held_out_photos {
            held_out
        } else {
            let warning =
                format!("{name}: its photos are too few or too alike to hold any back, so the scores flatter it");
            tracing::warn!("{warning}");
            warnings.push(warning);
            training.iter().take(MAX_FALLBACK_TEST_PHOTOS).cloned().collect()
        };
        Self {
            name,
            composer: composer_for(&training),
            labelled_classes,
            training_photos: training.len(),
            test_photos,
            has_held_out_photos,
            test_composer: None,
            warnings,
        }
    }

    /// Finds what the old model nearly takes for an egg in the backgrounds, so that scenes show it more often.
    fn mine_false_eggs(&mut self, old: &Model, classes: &[String]) -> Result<()> {
        let mut detector = int8_detector(old)?;
        for name in classes {
            detector.set_threshold(name, if name == EGG { MIN_THRESHOLD } else { 1.0 });
        }
        let mut false_eggs = Vec::new();
        let pool = ThreadPool::new(1)?;
        let group = ProcessGroup::single_process();
        let count = mining::mine(&self.composer, 0, vec![detector], &pool, &group, &mut false_eggs)?;
        tracing::info!("{}: dwelling on {count} places that look somewhat like eggs", self.name);
        self.composer.set_hard_negatives(&false_eggs);
        Ok(())
    }

    /// What the scores on its test photos are worth.
    pub fn evidence(&self) -> Evidence {
        if self.test_composer.is_some() {
            Evidence::Empty
        } else if !self.has_held_out_photos {
            Evidence::TrainedOn
        } else if self.warnings.iter().any(|warning| warning.contains(MODEL_LABELLED)) {
            Evidence::ModelLabelled
        } else {
            Evidence::HeldBack
        }
    }

    pub fn description(&self, classes: &[String]) -> String {
        let mut labelled = Vec::new();
        let mut unlabelled = Vec::new();
        for (class, name) in classes.iter().enumerate() {
            if self.labelled_classes.contains(&class) {
                labelled.push(name.as_str());
            } else {
                unlabelled.push(name.as_str());
            }
        }
        let held_out = if self.has_held_out_photos { self.test_photos.len() } else { 0 };
        let mut description = format!(
            "{}: {} photos, and {held_out} held back; teaches: {}",
            self.name,
            self.training_photos,
            labelled.join(", ")
        );
        if !unlabelled.is_empty() {
            description += &format!("; leaves alone: {}", unlabelled.join(", "));
        }
        description
    }
}

#[derive(Default)]
struct PhotoSplit {
    training: Vec<Photo>,
    held_out: Vec<Photo>,
}

/// Near-duplicates stay on the same side of the split.
fn split(photos: Vec<Photo>) -> PhotoSplit {
    let summaries: Vec<_> = photos
        .iter()
        .map(|photo| PhotoSummary { thumbnail: photo.thumbnail.clone(), classes: photo.classes.clone() })
        .collect();
    let mut split = PhotoSplit::default();
    for (photo, is_held_out) in photos.into_iter().zip(hold_out(&summaries)) {
        if is_held_out {
            split.held_out.push(photo);
        } else {
            split.training.push(photo);
        }
    }
    split
}

fn source_photos(photos: &[Photo]) -> Vec<SourcePhoto> {
    photos.iter().map(|photo| SourcePhoto { entry: photo.entry.clone(), classes: photo.classes.clone() }).collect()
}
