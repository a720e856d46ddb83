use clutch_bus::messages::{Fate, Outcome};
use clutch_dataset::labelling::{Mark, Review, ReviewObject};
use jiff::tz::TimeZone;

use super::*;

const FIXTURE: &[u8] = include_bytes!("../../../../tests/fixtures/history-v1.sqlite");

fn open(bytes: &[u8]) -> (tempfile::TempDir, Result<History, Error>) {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join(FILE_NAME), bytes).unwrap();
    let history = History::open(folder.path());
    (folder, history)
}

fn mission(started: &str, fates: &[Fate]) -> Mission {
    let egg = |fate: &Fate| Egg { fate: fate.to_string(), photo: Some(vec![7; 9000]), ..Egg::default() };
    let eggs = fates.iter().map(egg).collect();
    Mission { started: started.parse().ok(), outcome: Outcome::Searched.to_string(), eggs, ..Mission::default() }
}

#[test]
fn version_1_is_read() {
    let (_folder, history) = open(FIXTURE);
    let history = history.unwrap();
    let [skipped, done] = history.missions(None, 10).unwrap().try_into().unwrap();
    assert_eq!((skipped.outcome.as_str(), skipped.reason.as_str()), (SKIPPED, "it is stopped"));
    assert_eq!((done.outcome(), done.count(Fate::Collected), done.left()), (Outcome::Searched, 1, 1));
    assert_eq!((done.started, done.path), ("2027-01-02T06:30Z".parse().ok(), vec![[0.5, 0.5], [1.0, 0.75]]));
    assert_eq!(history.photo(1, 0).unwrap().unwrap(), b"photo");
    assert_eq!(history.frames().unwrap()[0].review.objects[0].mark, Some(Mark::Neither));
    assert_eq!(history.schedule_cursor().unwrap().unwrap().until, "2027-01-03T06:30Z".parse().unwrap());
}

#[test]
fn a_damaged_or_later_file_is_refused_by_its_name_and_left_as_it_is() {
    let mut later = FIXTURE.to_vec();
    // The last byte of the header's field for the user's version.
    later[63] = 2;
    for (bytes, reason) in [(later, "upgrade Clutch"), (b"not a database, but a letter".repeat(9), "move it away")] {
        let (folder, history) = open(&bytes);
        let error = history.unwrap_err().to_string();
        assert!(error.contains(FILE_NAME) && error.contains(reason), "{error}");
        assert_eq!(std::fs::read(folder.path().join(FILE_NAME)).unwrap(), bytes);
    }
}

#[test]
fn the_file_stops_growing_at_its_limit_and_keeps_the_newest_missions() {
    let (folder, history) = open(b"");
    let mut history = History { max_bytes: 300_000, ..history.unwrap() };
    for _ in 0..60 {
        history.save(&mut mission("", &[Fate::Collected; 2])).unwrap();
    }
    assert!(folder.path().join(FILE_NAME).metadata().unwrap().len() < 340_000);
    let ids: Vec<i64> = history.missions(None, 99).unwrap().iter().filter_map(|mission| mission.id).collect();
    assert!(ids.len() >= 10 && ids.iter().copied().eq((1..=60).rev().take(ids.len())), "{ids:?}");
}

#[test]
fn eggs_count_for_the_owners_day_and_a_mission_that_is_saved_again_counts_once() {
    let (_folder, history) = open(b"");
    let mut history = history.unwrap();
    let mut late = mission("2027-01-01T23:30Z", &[Fate::Collected, Fate::Unconfirmed, Fate::Unreachable]);
    history.save(&mut late).unwrap();
    history.save(&mut late).unwrap();
    let now = "2027-01-02T12:00[Europe/Berlin]".parse().unwrap();
    let totals: Vec<_> =
        history.days(&now, 2).unwrap().iter().map(|day| (day.date.day(), day.collected, day.unconfirmed)).collect();
    assert_eq!(totals, [(1, 0, 0), (2, 1, 1)]);
}

#[test]
fn marked_pictures_stay_when_the_others_give_way() {
    let (_folder, history) = open(b"");
    let mut history = history.unwrap();
    let object = ReviewObject { outline: Vec::new(), guess: Mark::Egg, score: 0.5, unsure: true, mark: None };
    let review = Review { width: 1, height: 1, objects: vec![object] };
    history.add_frame(None, &review, b"first").unwrap();
    assert!(history.mark(1, 0, Some(Mark::Hen)).unwrap().is_some());
    assert!(history.mark(1, 1, Some(Mark::Hen)).unwrap().is_none());
    (0..45).for_each(|_| history.add_frame(None, &review, b"later").unwrap());
    assert_eq!(history.frames().unwrap().len(), 41);
    assert_eq!(history.frame_jpeg(1).unwrap().unwrap(), b"first");
}

#[test]
fn a_name_stays_text_in_csv() {
    let name = "=HYPERLINK(\"x\"),é;=1";
    let missions = [Mission { schedule: Some(name.into()), ..mission("2027-01-01T23:30Z", &[Fate::Collected]) }];
    let csv = to_csv(&missions, &TimeZone::get("Europe/Berlin").unwrap()).unwrap();
    let row = csv::Reader::from_reader(csv.as_slice()).records().next().unwrap().unwrap();
    assert_eq!(row, vec!["", "2027-01-02", "00:30:00", "0", &format!("'{name}"), "searched", "", "1", "0", "0"]);
}
