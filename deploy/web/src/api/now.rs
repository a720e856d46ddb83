//! The robot as it is now, and orders for it.

use std::time::Duration;

use axum::Json;
use axum::extract::{Path, Query, State};
use axum::http::StatusCode;
use axum::http::header::CONTENT_TYPE;
use axum::response::{IntoResponse, Response};
use clutch_bus::messages::{Order, Overview, Receipt, Vector3};
use clutch_geometry::BodyPose;
use clutch_unattended::in_plain_words;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Answer, ApiError, Body, blocking, in_turn};
use crate::service::App;

/// An order to move that has been on its way for longer is refused, since its sender has given up on it.
const MAX_ORDER_AGE: Duration = Duration::from_secs(5);

pub(super) async fn state(State(app): State<App>) -> Answer {
    blocking(app, |app| {
        let context = &app.context;
        Ok(Json(json!({
            "simulated": app.installation.is_simulated(),
            "summary": context.summary(),
            "robot": context.robot.overview().as_ref().map(describe),
            "sight": context.robot.sight(),
            // The summary reports a history that cannot be read.
            "eggs_today": context.eggs_today().ok().flatten(),
            "next_run": context.next_run().map(|(name, time)| json!({"name": name, "time": time})),
            "time": context.wall_clock.now(),
            "time_zone": context.settings().zone().iana_name(),
            "task": app.tasks.report().map(|report| report.without_log()),
            "stamp": app.teleoperation.stamp(),
        })))
    })
    .await
}

fn describe(overview: &Overview) -> Value {
    let Overview { status, mission, .. } = overview;
    let point = |&Vector3 { x, y, .. }: &Vector3| [x, y].map(|metres| (metres * 1e3).round() / 1e3);
    let eggs: Value =
        status.eggs.iter().map(|egg| json!({"position": point(&egg.position), "fate": egg.fate.to_string()})).collect();
    json!({
        "state": status.state.to_string(),
        "has_pen": overview.has_pen(),
        "at_home": overview.at_home,
        "standby": overview.standby,
        "battery": {
            "level": overview.battery.to_string(),
            "percent": (100.0 * overview.charge).round(),
            "volts": (status.volts > 0.0).then(|| (f64::from(status.volts) * 10.0).round() / 10.0),
            "charger": overview.charger.to_string(),
        },
        "basket": {"used": overview.used_pockets, "pockets": overview.pockets},
        "mission": {
            "purpose": mission.purpose.to_string(),
            "outcome": mission.outcome.to_string(),
            "seconds": mission.duration().as_secs(),
        },
        "position": point(&status.pose.position),
        "heading": BodyPose::from(status.pose).heading(),
        "plan": status.plan.iter().map(point).collect::<Vec<_>>(),
        "eggs": eggs,
    })
}

#[derive(Deserialize)]
pub(super) struct CameraQuery {
    after: Option<u64>,
}

pub(super) async fn camera(State(app): State<App>, Query(query): Query<CameraQuery>) -> Answer<Response> {
    let Some(picture) = app.camera.next(query.after).await? else { return Ok(StatusCode::NO_CONTENT.into_response()) };
    let json = blocking(app, move |_| Ok(picture.to_json())).await?;
    Ok(([(CONTENT_TYPE, "application/json")], json).into_response())
}

/// It is sent even if the request is broken off, and waits for no other.
pub(super) async fn stop(State(app): State<App>) -> Answer<Response> {
    in_turn(app.stopping.clone(), move || Ok(receipt(&app.context.order(Order::Stop)))).await
}

#[derive(Deserialize)]
pub(super) struct OrderQuery {
    stamp: Option<u64>,
}

pub(super) async fn order(
    State(app): State<App>,
    Path(name): Path<String>,
    Query(query): Query<OrderQuery>,
) -> Answer<Response> {
    let order: Order = name.parse().map_err(|_| ApiError::not_found())?;
    blocking(app, move |app| {
        let is_late =
            query.stamp.is_some_and(|stamp| app.teleoperation.age(stamp).is_none_or(|age| age > MAX_ORDER_AGE));
        if is_late && (order.causes_motion() || order == Order::Release) {
            return Ok(receipt(&Receipt {
                obeyed: false,
                words: "the order took too long to arrive; try again".into(),
            }));
        }
        Ok(receipt(&app.context.order(order)))
    })
    .await
}

fn receipt(Receipt { obeyed, words }: &Receipt) -> Response {
    let status = if *obeyed { StatusCode::OK } else { StatusCode::CONFLICT };
    (status, Json(json!({"obeyed": obeyed, "words": in_plain_words(words)}))).into_response()
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Steering {
    forward: f64,
    turn: f64,
    stamp: u64,
}

pub(super) async fn drive(State(app): State<App>, Body(Steering { forward, turn, stamp }): Body<Steering>) -> Answer {
    let in_time = app.teleoperation.steer(forward, turn, stamp)?;
    Ok(Json(json!({"in_time": in_time, "stamp": app.teleoperation.stamp()})))
}
