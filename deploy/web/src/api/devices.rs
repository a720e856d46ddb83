//! Pairing, and the paired devices.

use axum::extract::{Path, State};
use axum::http::StatusCode;
use axum::http::header::SET_COOKIE;
use axum::response::IntoResponse;
use axum::{Extension, Json};
use clutch_bus::MonotonicClock;
use serde::Deserialize;
use serde_json::json;

use super::{Answer, ApiError, Body, blocking};
use crate::guard::{self, Sender};
use crate::service::App;

pub(super) async fn list(State(app): State<App>, Extension(Sender(own)): Extension<Sender>) -> Answer {
    blocking(app, |app| {
        let is_open = app.open_address.lock().is_some();
        Ok(Json(json!({"open": is_open, "devices": app.access.devices()?, "this_device": own.map(|device| device.id)})))
    })
    .await
}

pub(super) async fn invite(State(app): State<App>) -> Answer {
    let closed =
        ApiError::new(StatusCode::CONFLICT, "the page is closed to the network; run `clutch web open` on the robot");
    let address = app.open_address.lock().ok_or(closed)?;
    blocking(app, move |app| {
        let invitation = app.access.invite(address)?;
        let mut described = json!(invitation);
        described["qr_svg"] = invitation.to_svg()?.into();
        Ok(Json(described))
    })
    .await
}

pub(super) async fn revoke(State(app): State<App>, Path(id): Path<u32>) -> Answer<StatusCode> {
    blocking(app, move |app| app.access.revoke(id).map_err(ApiError::refused)).await.map(|_| StatusCode::NO_CONTENT)
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Pairing {
    code: String,
    name: String,
}

pub(super) async fn pair(
    State(app): State<App>,
    Body(Pairing { code, name }): Body<Pairing>,
) -> Answer<impl IntoResponse> {
    let pair = move |app: &App| Ok(app.access.pair(&code, &name, app.context.wall_clock.now(), &MonotonicClock)?);
    let wrong = ApiError::new(StatusCode::FORBIDDEN, "that code is wrong, used or too old; get a new one");
    let token = blocking(app, pair).await?.ok_or(wrong)?;
    Ok((StatusCode::NO_CONTENT, [(SET_COOKIE, guard::cookie(&token))]))
}
