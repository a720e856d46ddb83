//! The pen, and what the robot knows of it now.

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use clutch_control::Pen;
use serde_json::{Value, json};

use super::{Answer, ApiError, Body, blocking, setup};
use crate::camera::runs;
use crate::service::App;

const MAX_ZONES: usize = 50;
const MAX_CORNERS: usize = 50;

pub(super) async fn pen(State(app): State<App>) -> Answer {
    blocking(app, |app| Ok(Json(app.installation.pen()?.map_or(Value::Null, describe)))).await
}

fn describe(Pen { outline, keep_out, home, markers, .. }: Pen) -> Value {
    json!({
        "outline": outline,
        "keep_out": keep_out,
        "home": {"position": home.position, "heading": home.heading},
        "markers": markers.iter().map(|marker| json!({"id": marker.id, "position": marker.position})).collect::<Value>(),
    })
}

pub(super) async fn set_keep_out(State(app): State<App>, Body(zones): Body<Vec<Vec<[f64; 2]>>>) -> Answer<StatusCode> {
    if zones.len() > MAX_ZONES || !zones.iter().all(|zone| (3..=MAX_CORNERS).contains(&zone.len())) {
        let problem = format!("there can be {MAX_ZONES} zones, each with 3 to {MAX_CORNERS} corners");
        return Err(ApiError::new(StatusCode::UNPROCESSABLE_ENTITY, problem));
    }
    blocking(app, move |app| setup::reconfigure(app, |installation| installation.set_keep_out(&zones))).await
}

pub(super) async fn map(State(app): State<App>) -> Answer {
    blocking(app, |app| {
        let is_current = app.context.robot.overview().is_some_and(|overview| overview.has_pen());
        let grid = app.map.lock().clone().filter(|_| is_current).map(|grid| {
            let corner = grid.origin.position;
            json!({
                "origin": [corner.x, corner.y], "resolution": (f64::from(grid.resolution) * 1e4).round() / 1e4,
                "width": grid.width, "height": grid.height, "runs": runs(grid.data),
            })
        });
        Ok(Json(json!({"grid": grid, "path": app.context.robot.path()})))
    })
    .await
}
