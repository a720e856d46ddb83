//! A run's report: one page that needs no other file.

use std::path::Path;

use anyhow::Result;
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use minijinja::{Environment, Value, context};

use super::exam::{Results, Row};
use super::syllabus::Syllabus;
use crate::checkpoint::State;
use crate::plot;

pub fn page(model: &Path, syllabus: &Syllabus, state: &State, results: &Results) -> Result<String> {
    let embedded = |bytes: &[u8]| Value::from_safe_string(BASE64_STANDARD.encode(bytes));
    let row = |row: &Row| {
        let ((measure, headline), both) = (row.measure(), [row.old, row.new]);
        let others = [
            both.map(|of| of.precision),
            both.map(|of| of.recall),
            both.map(|of| of.iou),
            both.map(|of| of.false_per_empty_photo),
        ];
        let change = |[old, new]: [f64; 2]| format!("{old:.2} → {new:.2}");
        context! {
            paper => row.paper, class => row.class, objects => row.old.objects, is_worse => row.is_worse(),
            measure, headline => change(headline), others => others.map(change),
        }
    };
    let picture = |(name, tiles): &(String, [Vec<u8>; 3])| context! { name, tiles => tiles.each_ref().map(|tile| embedded(tile)) };
    let values = context! {
        model => model.display().to_string(),
        steps => state.step,
        minutes => format!("{:.1}", state.seconds / 60.0),
        objections => results.objections(),
        lessons => syllabus.lessons.iter().map(|lesson| lesson.description(&syllabus.classes)).collect::<Value>(),
        warnings => syllabus.lessons.iter().flat_map(|lesson| lesson.warnings.clone()).collect::<Value>(),
        rows => results.rows.iter().map(row).collect::<Value>(),
        curves => embedded(plot::curves(state)?.as_bytes()),
        pictures => results.pictures.iter().map(picture).collect::<Value>(),
    };
    // Its name's ending has every value escaped.
    Ok(Environment::new().render_named_str("report.html", include_str!("report.html"), values)?)
}
