//! `clutch history`: past missions, as `clutch web` has kept them.

use anyhow::Result;
use clutch_bus::messages::Fate;
use clutch_unattended::history::{History, Mission, to_csv};
use clutch_unattended::{Settings, VersionedFile};
use jiff::tz::TimeZone;
use serde_json::{Value, json};

use super::{sim, web};
use crate::options::Options;
use crate::output;

#[derive(Debug, clap::Args)]
pub struct Arguments {
    /// Print one JSON object for each mission
    #[arg(long)]
    json: bool,
    /// Print CSV, for a spreadsheet
    #[arg(long, conflicts_with = "json")]
    csv: bool,
    /// Only the newest so many [default: all]
    #[arg(long, value_name = "N")]
    last: Option<u32>,
    /// Those of `sim --web` and `demo --web` [default: only where no real robot has any]
    #[arg(long)]
    simulated: bool,
}

pub fn run(options: &Options, arguments: &Arguments) -> Result<()> {
    let real = web::folder(options.config.as_deref())?;
    let simulated = || Ok::<_, anyhow::Error>(sim::state_folder()?.join("web"));
    let has_only_simulated = options.config.is_none() && !History::exists(&real) && History::exists(&simulated()?);
    let is_simulated = arguments.simulated || has_only_simulated;
    let folder = if is_simulated { simulated()? } else { real };
    let mut missions = Vec::new();
    if History::exists(&folder) {
        missions = History::open(&folder)?.missions(None, arguments.last.unwrap_or(u32::MAX))?;
        missions.reverse();
    }
    if missions.is_empty() {
        tracing::info!("there are no missions yet; they are kept while `clutch web` or `--web` runs");
    } else if is_simulated {
        tracing::info!("these missions were simulated");
    }

    let zone = Settings::read(&folder.join(Settings::FILE_NAME))?.zone();
    if arguments.json {
        missions.iter().try_for_each(|mission| output::line(to_json(mission, is_simulated)))
    } else if arguments.csv {
        output::line(String::from_utf8(to_csv(&missions, &zone)?)?.trim_end())
    } else if missions.is_empty() {
        Ok(())
    } else {
        let header = ["started", "schedule", "minutes", "collected", "left", "outcome"].map(String::from).to_vec();
        let rows = std::iter::once(header).chain(missions.iter().map(|mission| to_row(mission, &zone)));
        output::table(&rows.collect::<Vec<_>>(), 6)
    }
}

fn to_json(mission: &Mission, is_simulated: bool) -> Value {
    let mut object = json!(mission);
    object["collected"] = mission.count(Fate::Collected).into();
    object["unconfirmed"] = mission.count(Fate::Unconfirmed).into();
    object["left"] = mission.left().into();
    object["simulated"] = is_simulated.into();
    object
}

fn to_row(mission: &Mission, zone: &TimeZone) -> Vec<String> {
    let collected = match (mission.count(Fate::Collected), mission.count(Fate::Unconfirmed)) {
        (collected, 0) => collected.to_string(),
        (collected, unconfirmed) => format!("{collected} to {}", collected + unconfirmed),
    };
    let outcome = mission.outcome.replace('_', " ");
    vec![
        mission.started.map_or("not known".into(), |time| zone.to_datetime(time).strftime("%a %F %R").to_string()),
        mission.schedule.clone().unwrap_or_default(),
        format!("{:.1}", mission.seconds / 60.0),
        collected,
        mission.left().to_string(),
        if mission.reason.is_empty() { outcome } else { format!("{outcome}: {}", mission.reason) },
    ]
}
