//! The routes, with one module for each part of the page.

mod devices;
mod history;
mod map;
mod now;
mod settings;
mod setup;
mod teach;

use std::sync::Arc;
use std::time::Duration;

use axum::extract::{DefaultBodyLimit, FromRequest, Request};
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use axum::routing::{delete, get, post, put};
use axum::{Json, Router, middleware};
use clutch_unattended::in_plain_words;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tokio::sync::Semaphore;

use crate::service::App;
use crate::{guard, page};

pub(crate) const PAIR_ROUTE: &str = "/api/pair";
pub(crate) const STOP_ROUTE: &str = "/api/orders/stop";
/// For a printout or a report, which has its own styles and pictures, and runs no script.
const DOCUMENT_POLICY: &str = "default-src 'none'; style-src 'unsafe-inline'; img-src data:; frame-ancestors 'none'";
const MAX_BODY_BYTES: usize = 64 << 10;
const BODY_TIMEOUT: Duration = Duration::from_secs(10);

pub(crate) fn router(app: App) -> Router {
    page::routes()
        .route("/api/state", get(now::state))
        .route("/api/camera", get(now::camera))
        .route(STOP_ROUTE, post(now::stop))
        .route("/api/orders/{order}", post(now::order))
        .route("/api/drive", post(now::drive))
        .route("/api/pen", get(map::pen))
        .route("/api/pen/keep-out", put(map::set_keep_out))
        .route("/api/map", get(map::map))
        .route("/api/history", get(history::list))
        .route("/api/history.csv", get(history::csv))
        .route("/api/history/days", get(history::days))
        .route("/api/history/places", get(history::places))
        .route("/api/history/{mission}", get(history::mission))
        .route("/api/history/{mission}/eggs/{egg}", get(history::photo))
        .route("/api/schedules", get(settings::schedules).put(settings::set_schedules))
        .route("/api/clock", put(settings::set_clock))
        .route("/api/charging", get(settings::charging).put(settings::set_charging))
        .route("/api/mqtt", get(settings::mqtt).put(settings::set_mqtt))
        .route("/api/webhook", get(settings::webhook).put(settings::set_webhook))
        .route("/api/webhook/test", post(settings::test_webhook))
        .route("/api/setup", get(setup::steps).post(setup::start))
        .route("/api/doctor", post(setup::doctor))
        .route("/api/print/{name}", get(setup::printout))
        .route("/api/task", get(setup::task).delete(setup::cancel))
        .route("/api/task/answer", post(setup::answer))
        .route("/api/teach", get(teach::overview).post(teach::start))
        .route("/api/teach/report", get(teach::report))
        .route("/api/teach/frames/{frame}", get(teach::picture).delete(teach::delete))
        .route("/api/teach/frames/{frame}/objects/{object}", put(teach::mark))
        .route("/api/devices", get(devices::list).post(devices::invite))
        .route("/api/devices/{device}", delete(devices::revoke))
        .route(PAIR_ROUTE, post(devices::pair))
        .fallback(async || ApiError::not_found())
        .layer(DefaultBodyLimit::max(MAX_BODY_BYTES))
        .layer(middleware::from_fn_with_state(app.clone(), guard::guard))
        .with_state(app)
}

/// The answer `{"error": "..."}`, which says what is wrong and what to do.
#[derive(Debug)]
pub(crate) struct ApiError {
    status: StatusCode,
    message: String,
}

type Answer<T = Json<Value>> = Result<T, ApiError>;

impl ApiError {
    pub(crate) fn new(status: StatusCode, message: impl Into<String>) -> Self {
        Self { status, message: message.into() }
    }

    fn not_found() -> Self {
        Self::new(StatusCode::NOT_FOUND, "there is no such thing")
    }

    /// For a request that makes sense, but not now or not with these values.
    fn refused(error: impl Into<anyhow::Error>) -> Self {
        Self::new(StatusCode::CONFLICT, format!("{:#}", error.into()))
    }
}

impl<E: Into<anyhow::Error>> From<E> for ApiError {
    fn from(error: E) -> Self {
        let error = error.into();
        let is_invalid = matches!(error.downcast_ref(), Some(clutch_unattended::Error::Invalid(_)));
        let status = if is_invalid { StatusCode::UNPROCESSABLE_ENTITY } else { StatusCode::INTERNAL_SERVER_ERROR };
        Self::new(status, format!("{error:#}"))
    }
}

impl IntoResponse for ApiError {
    fn into_response(self) -> Response {
        (self.status, Json(json!({"error": in_plain_words(&self.message)}))).into_response()
    }
}

/// A request's JSON, which must arrive in time.
struct Body<T>(T);

impl<T: DeserializeOwned, State: Send + Sync> FromRequest<State> for Body<T> {
    type Rejection = ApiError;

    async fn from_request(request: Request, state: &State) -> Answer<Self> {
        match tokio::time::timeout(BODY_TIMEOUT, Json::from_request(request, state)).await {
            Ok(Ok(Json(value))) => Ok(Self(value)),
            Ok(Err(rejection)) => Err(ApiError::new(rejection.status(), rejection.body_text())),
            Err(_) => Err(ApiError::new(StatusCode::REQUEST_TIMEOUT, "the request did not arrive in time")),
        }
    }
}

/// Does work that waits for a disk or for the robot, on a thread of its own.
async fn blocking<T: Send + 'static>(app: App, work: impl FnOnce(&App) -> Answer<T> + Send + 'static) -> Answer<T> {
    in_turn(app.blocking.clone(), move || work(&app)).await
}

async fn in_turn<T: Send + 'static>(
    threads: Arc<Semaphore>,
    work: impl FnOnce() -> Answer<T> + Send + 'static,
) -> Answer<T> {
    let permit = threads.acquire_owned().await?;
    let work = move || {
        let _permit = permit;
        work()
    };
    tokio::task::spawn_blocking(work).await?
}

/// A change to the configuration restarts the controller, which must never happen during a mission.
fn require_rest(app: &App) -> Answer<()> {
    match app.context.robot.overview() {
        Some(overview) if overview.mission.is_under_way() => {
            Err(ApiError::new(StatusCode::CONFLICT, "the robot is on a mission; send it home first"))
        }
        _ => Ok(()),
    }
}
