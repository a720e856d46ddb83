//! The checks, the calibrations, the mapping, and the task that carries one out.

use std::sync::atomic::Ordering::Relaxed;

use axum::Json;
use axum::extract::{Path, State};
use axum::http::StatusCode;
use axum::http::header::{CONTENT_SECURITY_POLICY, CONTENT_TYPE};
use axum::response::IntoResponse;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Answer, ApiError, Body, blocking, in_turn, require_rest};
use crate::service::App;
use crate::{Installation, Printout, RobotTask};

/// The checks of parts that a simulated robot brings along.
const REAL_ROBOT_CHECKS: [&str; 7] = ["configuration", "services", "camera", "calibration", "i2c", "servos", "button"];

/// The robot, kept from schedules and from other changes until this is dropped.
struct Reservation(App);

impl Reservation {
    fn new(app: &App) -> Answer<Self> {
        if app.context.is_being_set_up.swap(true, Relaxed) {
            return Err(ApiError::new(StatusCode::CONFLICT, "the robot is being set up; finish or cancel that first"));
        }
        let reservation = Self(app.clone());
        require_rest(app)?;
        Ok(reservation)
    }
}

impl Drop for Reservation {
    fn drop(&mut self) {
        self.0.context.is_being_set_up.store(false, Relaxed);
    }
}

/// Changes the configuration of a robot at rest.
pub(super) fn reconfigure(
    app: &App,
    change: impl FnOnce(&dyn Installation) -> anyhow::Result<()>,
) -> Answer<StatusCode> {
    let _reservation = Reservation::new(app)?;
    change(&*app.installation).map_err(ApiError::refused)?;
    app.context.robot.await_restart();
    Ok(StatusCode::NO_CONTENT)
}

pub(super) async fn steps(State(app): State<App>) -> Answer {
    blocking(app, |app| Ok(Json(json!(app.installation.setup_steps()?)))).await
}

pub(super) async fn start(State(app): State<App>, Body(task): Body<RobotTask>) -> Answer {
    let reservation = Reservation::new(&app)?;
    let kind = json!(task)["kind"].as_str().unwrap_or_default().to_owned();
    let started = app.tasks.start(&kind, move |console| {
        let outcome = reservation.0.installation.run(task, console);
        reservation.0.context.robot.await_restart();
        outcome
    });
    started.map_err(ApiError::refused)?;
    self::task(State(app)).await
}

pub(super) async fn task(State(app): State<App>) -> Answer {
    Ok(Json(json!(app.tasks.report())))
}

pub(super) async fn cancel(State(app): State<App>) -> StatusCode {
    app.tasks.cancel();
    StatusCode::NO_CONTENT
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Reply {
    question_number: u32,
    text: String,
}

pub(super) async fn answer(State(app): State<App>, Body(reply): Body<Reply>) -> Answer<StatusCode> {
    app.tasks.answer(reply.question_number, &reply.text).map_err(ApiError::refused)?;
    Ok(StatusCode::NO_CONTENT)
}

/// `clutch doctor` fails if it finds a fault, so only its output counts.
pub(super) async fn doctor(State(app): State<App>) -> Answer {
    in_turn(app.checking.clone(), move || {
        let output = app.installation.doctor().arg("--json").output()?;
        let mut findings =
            serde_json::Deserializer::from_slice(&output.stdout).into_iter().collect::<Result<Vec<Value>, _>>()?;
        if findings.is_empty() {
            let cause = String::from_utf8_lossy(output.stderr.trim_ascii());
            return Err(ApiError::new(StatusCode::INTERNAL_SERVER_ERROR, format!("the checks did not run: {cause}")));
        }
        if app.installation.is_simulated() {
            findings.retain(|finding| !REAL_ROBOT_CHECKS.iter().any(|check| finding["check"] == *check));
        }
        Ok(Json(findings.into()))
    })
    .await
}

pub(super) async fn printout(State(app): State<App>, Path(name): Path<String>) -> Answer<impl IntoResponse> {
    let marker = || name.strip_prefix("marker-")?.strip_suffix(".svg")?.parse().ok().map(Printout::Marker);
    let printout = match name.as_str() {
        "board.svg" => Printout::Board,
        "card.svg" => Printout::Card,
        _ => marker().ok_or_else(ApiError::not_found)?,
    };
    let svg = blocking(app, move |app| app.installation.printout(printout).map_err(ApiError::refused)).await?;
    Ok(([(CONTENT_TYPE, "image/svg+xml"), (CONTENT_SECURITY_POLICY, super::DOCUMENT_POLICY)], svg))
}
