//! A run's photos: opened, checked, and divided into those to learn from and those to judge on.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use clutch_dataset::{Composer, Dataset, Entry, Labelled, Material, Renaming, Split, Survey, canonical_name};
use clutch_picture::{Picture, Size, contact_sheet, find_photos};
use clutch_store::{Access, LocalSet};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::architecture::INPUT;
use crate::judge::Judge;
use crate::log;
use crate::recipe::Recipe;

const FAULTS_SHOWN: usize = 10;

/// Where the photos are, and how their classes are renamed.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Sources {
    pub data: PathBuf,
    pub backgrounds: Option<PathBuf>,
    pub classes: Vec<String>,
}

impl Sources {
    /// The same, for a program in another folder; `None` if JSON cannot hold the names.
    pub fn absolute(&self) -> Option<Self> {
        let whole = |path: &PathBuf| path.canonicalize().unwrap_or(path.clone());
        let sources = Self {
            data: whole(&self.data),
            backgrounds: self.backgrounds.as_ref().map(whole),
            classes: self.classes.clone(),
        };
        serde_json::to_value(&sources).is_ok().then_some(sources)
    }

    pub fn renamings(&self) -> Vec<Renaming> {
        self.classes.iter().filter_map(|text| text.parse().ok()).collect()
    }
}

pub struct Data {
    /// As the model will name them.
    pub classes: Vec<String>,
    pub composer: Composer,
    pub judge: Judge,
    /// Changes when the photos' names or the objects or pixels of any class in any source do.
    pub digest: String,
    pub description: String,
    /// They keep what came from a bucket in the cache.
    pub copies: Vec<LocalSet>,
}

impl Data {
    /// Reads every photo once, so that a bad file stops the run now and not in the night.
    pub fn open(sources: &Sources, access: &Access, recipe: &Recipe) -> Result<Self> {
        let (folder, local) = (&sources.data, |path: &PathBuf| LocalSet::open(path, access, log::say_for_rank));
        let copies = [folder].into_iter().chain(&sources.backgrounds).map(local).collect::<Result<Vec<_>, _>>()?;
        let dataset = Dataset::open(copies[0].path())?.renamed(&sources.renamings());
        let backgrounds =
            copies.get(1).map_or(Ok(Dataset::default()), |copy| open_backgrounds(copy.path(), "--backgrounds"))?;
        let mut survey = Survey::of(&dataset);
        survey.warnings.iter().for_each(|warning| log::say(format!("warning: {warning}")));
        survey.faults.extend(Survey::of(&backgrounds).faults);
        refuse_faults(&survey.faults)?;
        ensure!(
            survey.total.instances.iter().any(|&count| count > 0),
            "{} has no labelled objects; label some",
            folder.display()
        );

        let classes: Vec<String> = dataset.classes.iter().map(|name| canonical_name(name).into()).collect();
        let mut digest = Sha256::new_with_prefix(format!("{classes:?} {:?}", survey.by_source));
        for entry in dataset.entries.iter().chain(&backgrounds.entries) {
            digest.update(entry.photo.file_name().unwrap_or_default().as_encoded_bytes());
        }
        let Split { training, held_out } =
            Split::new(&dataset, &survey, backgrounds.entries, &recipe.hold_out).map_err(|problem| anyhow!(problem))?;
        for (class, name) in classes.iter().enumerate().filter(|(class, _)| survey.total.instances[*class] > 0) {
            let lacks = |side: &Material| side.photos.iter().all(|(_, held)| !held.contains(&class));
            ensure!(!lacks(&training), "every {name:?} is in a source that is held out; hold out others");
            if lacks(&held_out) {
                log::say(format!(
                    "warning: no held-out photo has a {name:?}, so its score and its threshold are not measured"
                ));
            }
        }
        let judged = if training.photos.len() == dataset.entries.len() {
            log::say("warning: there are too few photos to hold any out, so the scores below are on training photos");
            "none".into()
        } else {
            format!("{} and {}", held_out.photos.len(), held_out.backgrounds.len())
        };
        Ok(Self {
            description: format!(
                "{} photos and {} backgrounds, with {judged} more held out",
                training.photos.len(),
                training.backgrounds.len()
            ),
            composer: Composer::new(training, &classes, recipe.augmentation.clone(), INPUT[0] * INPUT[1]),
            judge: Judge::new(held_out, &classes, recipe),
            digest: format!("{:.16x}", digest.finalize()),
            classes,
            copies,
        })
    }
}

/// The run's first scenes with their labels, to see what the network is shown.
pub fn sample_sheet(composer: &Composer, recipe: &Recipe) -> Result<Picture> {
    let sample = |index| {
        let Labelled { mut picture, regions } =
            composer.scene(recipe.seed, index, Size::new(recipe.crop, recipe.crop))?.into();
        for region in regions {
            let class = region.class.filter(|_| !region.ignore);
            picture
                .outline(region.bounds, class.map_or([128; 3], |class| clutch_picture::class_colour(class as u8 + 1)));
        }
        Ok(picture)
    };
    Ok(contact_sheet(&(0..40).map(sample).collect::<Result<Vec<_>>>()?, 8, Size::new(240, 240)))
}

pub fn refuse_faults(faults: &[clutch_dataset::Error]) -> Result<()> {
    let shown = faults.iter().take(FAULTS_SHOWN).map(ToString::to_string).collect::<Vec<_>>().join("\n  ");
    let remedy = "mend or remove them (`clutch dataset check` lists all)";
    ensure!(faults.is_empty(), "{} of the photos cannot be used; {remedy}:\n  {shown}", faults.len());
    Ok(())
}

/// The photos in a folder that this flag named, as holding nothing.
pub fn open_backgrounds(folder: &Path, flag: &str) -> Result<Dataset> {
    let photos = find_photos(folder).with_context(|| format!("cannot read {}; check {flag}", folder.display()))?;
    ensure!(!photos.is_empty(), "{} holds no photos; check {flag}", folder.display());
    Ok(Dataset { entries: photos.into_iter().map(Entry::background).collect(), ..Dataset::default() })
}
