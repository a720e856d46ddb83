//! Past missions.

use axum::Json;
use axum::extract::{Path, Query, State};
use axum::http::header::{CONTENT_DISPOSITION, CONTENT_TYPE};
use axum::response::IntoResponse;
use clutch_unattended::history::{Mission, to_csv};
use clutch_unattended::in_plain_words;
use jiff::Timestamp;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Answer, ApiError, blocking};
use crate::service::App;

const PAGE_LENGTH: u32 = 30;
const MAX_DAYS: u16 = 366;

#[derive(Deserialize)]
pub(super) struct Page {
    before: Option<i64>,
}

#[derive(Deserialize)]
pub(super) struct Period {
    days: Option<u16>,
}

impl Period {
    fn days(&self) -> u16 {
        self.days.unwrap_or(30).clamp(1, MAX_DAYS)
    }
}

fn describe(mission: &Mission) -> Value {
    let mut described = json!(mission);
    described["reason"] = in_plain_words(&mission.reason).into();
    described
}

pub(super) async fn list(State(app): State<App>, Query(page): Query<Page>) -> Answer {
    blocking(app, move |app| {
        let missions = app.context.history.lock().missions(page.before, PAGE_LENGTH + 1)?;
        let shown: Value = missions.iter().take(PAGE_LENGTH as usize).map(describe).collect();
        Ok(Json(json!({"missions": shown, "has_more": missions.len() > PAGE_LENGTH as usize})))
    })
    .await
}

pub(super) async fn mission(State(app): State<App>, Path(id): Path<i64>) -> Answer {
    blocking(app, move |app| {
        let mission = app.context.history.lock().mission(id)?.ok_or_else(ApiError::not_found)?;
        let mut described = describe(&mission);
        described["path"] = json!(mission.path);
        Ok(Json(described))
    })
    .await
}

pub(super) async fn photo(State(app): State<App>, Path((mission, egg)): Path<(i64, u32)>) -> Answer<impl IntoResponse> {
    let jpeg =
        blocking(app, move |app| app.context.history.lock().photo(mission, egg)?.ok_or_else(ApiError::not_found))
            .await?;
    Ok(([(CONTENT_TYPE, "image/jpeg")], jpeg))
}

/// The time up to which the history is shown. Without a clock, that is the last mission's.
fn end(app: &App) -> Answer<Option<Timestamp>> {
    let newest = app.context.history.lock().missions(None, PAGE_LENGTH)?.iter().find_map(|mission| mission.started);
    Ok(app.context.wall_clock.now().or(newest))
}

pub(super) async fn days(State(app): State<App>, Query(period): Query<Period>) -> Answer {
    blocking(app, move |app| {
        let Some(end) = end(app)? else { return Ok(Json(json!([]))) };
        let end = end.to_zoned(app.context.settings().zone());
        Ok(Json(json!(app.context.history.lock().days(&end, period.days())?)))
    })
    .await
}

/// Where eggs were found.
pub(super) async fn places(State(app): State<App>, Query(period): Query<Period>) -> Answer {
    blocking(app, move |app| {
        let end = end(app)?.unwrap_or_default().to_zoned(app.context.settings().zone());
        let missions = app.context.history.lock().missions_of_days(&end, period.days())?;
        let eggs = missions.into_iter().flat_map(|mission| mission.eggs);
        Ok(Json(eggs.map(|egg| json!({"position": egg.position, "fate": egg.fate})).collect()))
    })
    .await
}

pub(super) async fn csv(State(app): State<App>) -> Answer<impl IntoResponse> {
    let csv = blocking(app, |app| {
        let mut missions = app.context.history.lock().missions(None, u32::MAX)?;
        missions.reverse();
        Ok(to_csv(&missions, &app.context.settings().zone())?)
    });
    let headers = [
        (CONTENT_TYPE, "text/csv; charset=utf-8"),
        (CONTENT_DISPOSITION, "attachment; filename=\"clutch-history.csv\""),
    ];
    Ok((headers, csv.await?))
}
