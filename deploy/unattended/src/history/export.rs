//! The missions as CSV, for a spreadsheet.

use clutch_bus::messages::Fate;
use jiff::tz::TimeZone;

use super::Mission;

const HEADER: [&str; 10] =
    ["id", "date", "time", "seconds", "schedule", "outcome", "reason", "collected", "unconfirmed", "left"];
/// Without this, Excel does not read the file as UTF-8.
const BYTE_ORDER_MARK: &str = "\u{feff}";

/// One row for each mission, with its time in this zone.
pub fn to_csv(missions: &[Mission], zone: &TimeZone) -> csv::Result<Vec<u8>> {
    // A program that splits at semicolons must not find a cell of its own inside a name.
    let mut writer =
        csv::WriterBuilder::new().quote_style(csv::QuoteStyle::NonNumeric).from_writer(Vec::from(BYTE_ORDER_MARK));
    writer.write_record(HEADER)?;
    for mission in missions {
        let started = |format| mission.started.map(|time| zone.to_datetime(time).strftime(format).to_string());
        writer.serialize((
            mission.id,
            started("%F"),
            started("%T"),
            mission.seconds.round() as u64,
            mission.schedule.as_deref().map(as_text),
            &mission.outcome,
            as_text(&mission.reason),
            mission.count(Fate::Collected),
            mission.count(Fate::Unconfirmed),
            mission.left(),
        ))?;
    }
    writer.into_inner().map_err(|error| error.into_error().into())
}

/// A spreadsheet runs a cell that begins like a formula, unless an apostrophe comes first.
fn as_text(text: &str) -> String {
    if text.trim_start().starts_with(['=', '+', '-', '@']) { format!("'{text}") } else { text.into() }
}
