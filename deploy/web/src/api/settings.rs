//! Schedules, the clock, charging, and where word of the robot goes. A password is taken, and never given back.

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use clutch_unattended::{Alert, MqttSettings, Schedule, Settings, WebhookSettings, in_plain_words};
use jiff::Timestamp;
use serde::Deserialize;
use serde_json::json;

use super::{Answer, ApiError, Body, blocking, setup};
use crate::service::App;

async fn change(app: App, change: impl FnOnce(&mut Settings) + Send + 'static) -> Answer<StatusCode> {
    blocking(app, |app| Ok(app.context.change_settings(change)?)).await.map(|()| StatusCode::NO_CONTENT)
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Schedules {
    time_zone: Option<String>,
    schedules: Vec<Schedule>,
}

pub(super) async fn schedules(State(app): State<App>) -> Answer {
    let Settings { time_zone, schedules, .. } = app.context.settings();
    Ok(Json(json!({"time_zone": time_zone, "schedules": schedules})))
}

pub(super) async fn set_schedules(State(app): State<App>, Body(new): Body<Schedules>) -> Answer<StatusCode> {
    change(app, |settings| {
        settings.time_zone = new.time_zone;
        settings.schedules = new.schedules;
    })
    .await
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Clock {
    time: Timestamp,
}

pub(super) async fn set_clock(State(app): State<App>, Body(Clock { time }): Body<Clock>) -> Answer<StatusCode> {
    blocking(app, move |app| Ok(app.clock.set(time)?)).await.map(|()| StatusCode::NO_CONTENT)
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Charging {
    off_robot: bool,
}

pub(super) async fn charging(State(app): State<App>) -> Answer {
    blocking(app, |app| Ok(Json(json!({"off_robot": app.installation.charges_off_robot()?})))).await
}

pub(super) async fn set_charging(State(app): State<App>, Body(new): Body<Charging>) -> Answer<StatusCode> {
    blocking(app, move |app| setup::reconfigure(app, |installation| installation.set_charges_off_robot(new.off_robot)))
        .await
}

pub(super) async fn mqtt(State(app): State<App>) -> Answer {
    let mqtt = app.context.settings().mqtt;
    let links = app.context.links.lock();
    Ok(Json(json!({
        "has_password": mqtt.as_ref().is_some_and(|mqtt| !mqtt.password.is_empty()),
        "settings": mqtt.map(|mqtt| MqttSettings { password: String::new(), ..mqtt }),
        "connected": links.mqtt_connected,
        "error": links.mqtt_error.as_deref().map(in_plain_words),
    })))
}

/// An empty password keeps the old one, but never for another broker or a weaker connection.
pub(super) async fn set_mqtt(State(app): State<App>, Body(mut new): Body<Option<MqttSettings>>) -> Answer<StatusCode> {
    let account =
        |mqtt: &MqttSettings| (mqtt.host.clone(), mqtt.port, mqtt.tls, mqtt.authority.clone(), mqtt.username.clone());
    change(app, move |settings| {
        if let (Some(new), Some(old)) = (&mut new, &settings.mqtt)
            && new.password.is_empty()
            && account(new) == account(old)
        {
            new.password.clone_from(&old.password);
        }
        settings.mqtt = new;
    })
    .await
}

pub(super) async fn webhook(State(app): State<App>) -> Answer {
    let webhook = app.context.settings().webhook;
    Ok(Json(json!({
        "has_token": webhook.as_ref().is_some_and(|webhook| !webhook.token.is_empty()),
        "settings": webhook.map(|webhook| WebhookSettings { token: String::new(), ..webhook }),
        "error": app.context.links.lock().webhook_error.as_deref().map(in_plain_words),
    })))
}

/// An empty token keeps the old one, for the same address.
pub(super) async fn set_webhook(
    State(app): State<App>,
    Body(mut new): Body<Option<WebhookSettings>>,
) -> Answer<StatusCode> {
    change(app, move |settings| {
        if let (Some(new), Some(old)) = (&mut new, &settings.webhook)
            && new.token.is_empty()
            && new.url == old.url
        {
            new.token.clone_from(&old.token);
        }
        settings.webhook = new;
    })
    .await
}

pub(super) async fn test_webhook(State(app): State<App>) -> Answer<StatusCode> {
    blocking(app, |app| {
        let webhook = app.context.settings().webhook.ok_or(ApiError::new(StatusCode::CONFLICT, "no webhook is set"))?;
        webhook.post(&Alert::test()).map_err(|problem| ApiError::new(StatusCode::BAD_GATEWAY, problem))?;
        Ok(StatusCode::NO_CONTENT)
    })
    .await
}
