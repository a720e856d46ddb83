//! `clutch model list`, `use` and `rollback`.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use clutch_dataset::{CHICKEN, EGG};
use clutch_network::{AnyModel, Tuning};
use serde_json::json;

use crate::output::{self, printable};
use crate::shelf::{BUNDLED, Shelf};

pub fn list(as_json: bool) -> Result<()> {
    let (shelf, mut rows) = (Shelf::open()?, vec![["", "name", "since", "sha256"].map(String::from).to_vec()]);
    for (age, spell) in shelf.history().iter().rev().enumerate() {
        if as_json {
            let file = shelf.file_of(&spell.sha256).map(|file| file.display().to_string());
            output::line(
                json!({"in_use": age == 0, "name": spell.name, "since": spell.since, "sha256": spell.sha256, "file": file}),
            )?;
        }
        let (mark, since) = (if age == 0 { "in use" } else { "" }, spell.since.clone().unwrap_or_default());
        rows.push(vec![mark.into(), spell.name.clone(), since, format!("{:.12}", spell.sha256)]);
    }
    if as_json { Ok(()) } else { output::table(&rows, 4) }
}

pub fn put_to_use(file: &Path, force: bool) -> Result<()> {
    let name = file.display();
    let bytes = if file == BUNDLED {
        None
    } else {
        let objections = objections(&AnyModel::read(file)?).join("; ");
        ensure!(
            force || objections.is_empty(),
            "{name} is not put to use: {}; --force overrules this",
            printable(&objections)
        );
        Some(std::fs::read(file).with_context(|| format!("cannot read {name}; check its permissions"))?)
    };
    let mut shelf = Shelf::lock()?;
    shelf.put(&name.to_string(), bytes.as_deref())?;
    announce(&shelf)
}

fn objections(model: &AnyModel) -> Vec<String> {
    let (classes, tuning) = match model {
        AnyModel::Own(model) => (&*model.metadata().classes, Tuning::of(model.metadata())),
        AnyModel::Imported(model) => (model.classes(), None),
    };
    let unknown = [EGG, CHICKEN].into_iter().filter(|&name| classes.iter().all(|class| class.name != name));
    let worse = tuning.into_iter().flat_map(|tuning| tuning.objections).map(|how| format!("it is worse on {how}"));
    unknown.map(|name| format!("it has no class {name:?}")).chain(worse).collect()
}

pub fn roll_back() -> Result<()> {
    let mut shelf = Shelf::lock()?;
    shelf.take_back()?;
    announce(&shelf)
}

fn announce(shelf: &Shelf) -> Result<()> {
    output::line(format_args!("in use: {}", printable(&shelf.in_use().name)))
}
