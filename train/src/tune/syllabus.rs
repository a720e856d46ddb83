//! What is taught: a lesson for each of the owner's inputs, and drawn scenes on which to stay as before.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use clutch_dataset::{Augmentation, CHICKEN, Composer, EGG, Material, hold_back};
use clutch_network::Model;
use sha2::{Digest, Sha256};

use super::exam::detector;
use super::material::{Batch, Photo, Workshop};
use crate::crew::Crew;
use crate::judge::LOWEST_THRESHOLD;
use crate::mining;

/// Scenes come in runs of so many from one lesson, and one run in so many is a rehearsal.
pub const RUN: u64 = 3;
const REHEARSAL_EVERY: u64 = 4;

pub struct Lesson {
    /// The input, as the owner named it.
    pub name: String,
    pub composer: Composer,
    /// For each class, whether the labels say where it is and is not. Of the others, the old model knows best.
    pub taught: Vec<bool>,
    pub learnt_from: usize,
    /// What the exam is on. Where nothing could be spared, it is what was learnt from.
    pub held_back: Vec<Photo>,
    pub is_fair: bool,
    /// For frames without eggs: makes scenes with eggs from those that were held back.
    pub paster: Option<Composer>,
    pub warnings: Vec<String>,
}

pub struct Syllabus {
    pub lessons: Vec<Lesson>,
    pub rehearsal: Composer,
    pub classes: Vec<String>,
    /// Changes when the photos or their labels do.
    pub digest: String,
}

impl Syllabus {
    pub fn new(workshop: &Workshop, old: &Model) -> Result<Self> {
        let (arguments, mut lessons, mut digest) = (workshop.arguments, Vec::new(), Sha256::new());
        let mut noted = |batch: Batch| {
            digest.update(&batch.counts);
            batch.photos.iter().for_each(|photo| digest.update(format!("{:?}", photo.glance)));
            batch
        };
        for path in &arguments.data {
            lessons.push(Lesson::labelled(path, noted(workshop.labelled(path)?), workshop)?);
        }
        let egg =
            || workshop.class_named(EGG).context("the model has no class \"egg\", so --empty has nothing to teach it");
        let own_eggs = arguments.eggs.as_deref().map(|path| workshop.on_cloth(path, egg()?)).transpose()?;
        let own_eggs = own_eggs.map(|batch| noted(batch).photos).unwrap_or_default();
        for path in &arguments.empty {
            lessons.push(Lesson::empty(path, noted(workshop.empty(path)?), (egg()?, &own_eggs), workshop, old)?);
        }
        let classes = workshop.classes.clone();
        lessons.iter().for_each(|lesson| eprintln!("{}", lesson.description(&classes)));
        let odds = Augmentation { litter: 0.8, paste: 0.6, ..Augmentation::default() };
        let rehearsal = Composer::new(Material::default(), &classes, odds, workshop.area)
            .drawing(workshop.class_named(EGG), workshop.class_named(CHICKEN));
        Ok(Self { lessons, rehearsal, classes, digest: format!("{:.16x}", digest.finalize()) })
    }

    /// What makes the scene of this number, and the classes that it teaches.
    pub fn for_scene(&self, scene: u64) -> (&Composer, &[bool]) {
        let run = scene / RUN;
        if run.is_multiple_of(REHEARSAL_EVERY) {
            return (&self.rehearsal, &[]);
        }
        let lesson = &self.lessons[(run - run / REHEARSAL_EVERY) as usize % self.lessons.len()];
        (&lesson.composer, &lesson.taught)
    }

    pub fn photos(&self) -> usize {
        self.lessons.iter().map(|lesson| lesson.learnt_from).sum()
    }

    pub fn description(&self) -> String {
        self.lessons.iter().map(|lesson| lesson.description(&self.classes)).collect::<Vec<_>>().join(". ")
    }
}

/// Those to learn from, and those to hold back.
fn divided(photos: Vec<Photo>) -> (Vec<Photo>, Vec<Photo>) {
    let held = hold_back(&photos.iter().map(|photo| (photo.glance.clone(), photo.classes.clone())).collect::<Vec<_>>());
    let mut held = held.into_iter();
    photos.into_iter().partition(|_| held.next() == Some(false))
}

fn with_classes(photos: &[Photo]) -> Vec<(clutch_dataset::Entry, Vec<usize>)> {
    photos.iter().map(|photo| (photo.entry.clone(), photo.classes.clone())).collect()
}

impl Lesson {
    fn new(path: &Path, batch: Batch, taught: Vec<bool>, compose: impl Fn(&[Photo]) -> Composer) -> Self {
        let (name, Batch { photos, mut warnings, .. }) = (path.display().to_string(), batch);
        let (learnt, held) = divided(photos);
        let (is_fair, learnt_from, composer) = (!held.is_empty(), learnt.len(), compose(&learnt));
        if !is_fair {
            warnings.push(format!(
                "{name}: its photos are too few or too alike to hold any back, so the scores flatter it"
            ));
            eprintln!("warning: {}", warnings[warnings.len() - 1]);
        }
        let held_back = if is_fair { held } else { learnt.into_iter().take(20).collect() };
        Self { name, composer, taught, learnt_from, held_back, is_fair, paster: None, warnings }
    }

    fn labelled(path: &Path, batch: Batch, workshop: &Workshop) -> Result<Self> {
        let is_held = |class| batch.photos.iter().any(|photo| photo.classes.contains(&class));
        let taught: Vec<bool> = (0..workshop.classes.len()).map(is_held).collect();
        ensure!(
            taught.contains(&true),
            "{} has no labelled {}; name yours with --class FROM=TO, or give photos without eggs to --empty",
            path.display(),
            workshop.classes.join(" or ")
        );
        let odds = Augmentation {
            photo: 0.9,
            eggs: 0.35,
            drawn: 0.2,
            paste: 0.45,
            decoys: 0.15,
            bad_light: 0.3,
            bad_camera: 0.3,
            ..Augmentation::default()
        };
        Ok(Self::new(path, batch, taught, |photos| {
            let material = Material { photos: with_classes(photos), backgrounds: Vec::new() };
            Composer::new(material, &workshop.classes, odds.clone(), workshop.area).at_home()
        }))
    }

    fn empty(
        path: &Path,
        batch: Batch,
        (egg, own_eggs): (usize, &[Photo]),
        workshop: &Workshop,
        old: &Model,
    ) -> Result<Self> {
        let odds = Augmentation {
            photo: 0.0,
            eggs: 0.75,
            drawn: 0.3,
            litter: 0.0,
            decoys: 0.25,
            bad_light: 0.15,
            bad_camera: 0.3,
            ..Augmentation::default()
        };
        let compose = |frames: &[Photo]| {
            let backgrounds = frames.iter().map(|frame| frame.entry.clone()).collect();
            let material = Material { photos: with_classes(own_eggs), backgrounds };
            Composer::new(material, &workshop.classes, odds.clone(), workshop.area).at_home().drawing(Some(egg), None)
        };
        let mut lesson =
            Self::new(path, batch, (0..workshop.classes.len()).map(|class| class == egg).collect(), compose);
        lesson.paster = Some(compose(&lesson.held_back));

        let (mut doubter, mut false_eggs) = (detector(old)?, Vec::new());
        for (class, name) in workshop.classes.iter().enumerate() {
            doubter.set_threshold(name, if class == egg { LOWEST_THRESHOLD } else { 1.0 });
        }
        let count = mining::mine(&lesson.composer, 0, vec![doubter], &Crew::alone(), &mut false_eggs)?;
        eprintln!("{}: dwelling on {count} places that look somewhat like eggs", lesson.name);
        lesson.composer.dwell_on(&false_eggs);
        Ok(lesson)
    }

    pub fn description(&self, classes: &[String]) -> String {
        let named = |wanted: bool| {
            let names = classes.iter().zip(&self.taught).filter(|(_, taught)| **taught == wanted);
            names.map(|(name, _)| name.as_str()).collect::<Vec<_>>().join(", ")
        };
        let left = Some(named(false)).filter(|names| !names.is_empty()).map(|names| format!("; leaves alone: {names}"));
        let (name, learnt, held) = (&self.name, self.learnt_from, if self.is_fair { self.held_back.len() } else { 0 });
        format!("{name}: {learnt} photos, and {held} held back; teaches: {}{}", named(true), left.unwrap_or_default())
    }
}
