//! Marking the pictures that the model was unsure of, and fine-tuning on them.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use axum::Json;
use axum::extract::{Path, State};
use axum::http::StatusCode;
use axum::http::header::{CONTENT_SECURITY_POLICY, CONTENT_TYPE};
use axum::response::{Html, IntoResponse};
use clutch_dataset::labelling::Mark;
use clutch_inference::ModelRegistry;
use clutch_platform::write_file;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Answer, ApiError, Body, blocking, setup};
use crate::Console;
use crate::service::App;

/// The files of the last fine-tuning. Each one replaces them, and the registry keeps every model that was in use.
struct Files {
    photos: PathBuf,
    model: PathBuf,
    /// What `clutch finetune --json` has said of that model.
    result: PathBuf,
}

impl Files {
    fn of(app: &App) -> Self {
        let folder = app.folder.join("teach");
        Self { photos: folder.join("photos"), model: folder.join("taught.onnx"), result: folder.join("result.json") }
    }
}

pub(super) async fn overview(State(app): State<App>) -> Answer {
    blocking(app, |app| {
        let files = Files::of(app);
        let registry = ModelRegistry::open()?;
        let in_use = registry.in_use();
        let result = std::fs::read(&files.result).ok().and_then(|bytes| serde_json::from_slice::<Value>(&bytes).ok());
        let is_result_in_use = registry.file_in_use().is_some_and(|file| std::fs::read(file).ok() == std::fs::read(&files.model).ok());
        let name = std::path::Path::new(&in_use.name).file_name().unwrap_or_default().to_string_lossy();
        Ok(Json(json!({
            "frames": app.context.history.lock().frames()?,
            "model": {"name": name, "since": in_use.since, "can_roll_back": registry.history().len() > 1},
            "result": result.map(|result| {
                json!({"scores": result["scores"], "verdict": result["verdict"], "worse": result["worse"], "in_use": is_result_in_use})
            }),
        })))
    })
    .await
}

pub(super) async fn picture(State(app): State<App>, Path(id): Path<i64>) -> Answer<impl IntoResponse> {
    let jpeg =
        blocking(app, move |app| app.context.history.lock().frame_jpeg(id)?.ok_or_else(ApiError::not_found)).await?;
    Ok(([(CONTENT_TYPE, "image/jpeg")], jpeg))
}

pub(super) async fn delete(State(app): State<App>, Path(id): Path<i64>) -> Answer<StatusCode> {
    blocking(app, move |app| Ok(app.context.history.lock().delete_frame(id)?)).await.map(|()| StatusCode::NO_CONTENT)
}

pub(super) async fn mark(
    State(app): State<App>,
    Path((id, object)): Path<(i64, usize)>,
    Body(mark): Body<Option<Mark>>,
) -> Answer {
    blocking(app, move |app| {
        Ok(Json(json!(app.context.history.lock().mark(id, object, mark)?.ok_or_else(ApiError::not_found)?)))
    })
    .await
}

pub(super) async fn report(State(app): State<App>) -> Answer<impl IntoResponse> {
    let read =
        |app: &App| std::fs::read(Files::of(app).model.with_extension("html")).map_err(|_| ApiError::not_found());
    Ok(([(CONTENT_SECURITY_POLICY, super::DOCUMENT_POLICY)], Html(blocking(app, read).await?)))
}

#[derive(Clone, Copy, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub(super) enum ModelTask {
    Finetune { steps: Option<u16> },
    UseModel,
    RollBack,
    InstallLibtorch,
}

pub(super) async fn start(State(app): State<App>, Body(task): Body<ModelTask>) -> Answer {
    let kind = match task {
        ModelTask::Finetune { .. } => "finetune",
        ModelTask::UseModel => "use_model",
        ModelTask::RollBack => "roll_back",
        ModelTask::InstallLibtorch => "install_libtorch",
    };
    let own = app.clone();
    app.tasks.start(kind, move |console| run(&own, task, console)).map_err(ApiError::refused)?;
    setup::task(State(app)).await
}

fn run(app: &App, task: ModelTask, console: &Console) -> Result<()> {
    let files = Files::of(app);
    let mut command = app.installation.program();
    match task {
        ModelTask::UseModel => command.args(["model", "use"]).arg(&files.model),
        ModelTask::RollBack => command.args(["model", "rollback"]),
        ModelTask::InstallLibtorch => command.args(["libtorch", "install"]),
        ModelTask::Finetune { steps } => {
            export_marked(app, &files)?;
            command.args(["finetune", "--json", "--overwrite", "--out"]).args([&files.model, &files.photos]);
            console.run(command.args(steps.map(|steps| format!("--steps={steps}"))), false)?;
            return Ok(write_file(&files.result, json!(console.result()).to_string().as_bytes())?);
        }
    };
    console.run(&mut command, false)
}

/// Writes the marked pictures as a LabelMe set. The last result ends here, since its model is about to be replaced.
fn export_marked(app: &App, files: &Files) -> Result<()> {
    let mut frames = app.context.history.lock().frames()?;
    frames.retain(|frame| frame.review.is_marked());
    ensure!(!frames.is_empty(), "no picture has a mark yet; tap on what is outlined, and say what it is");
    if files.result.exists() {
        std::fs::remove_file(&files.result)?;
    }
    if files.photos.exists() {
        std::fs::remove_dir_all(&files.photos)?;
    }
    for frame in frames {
        let Some(jpeg) = app.context.history.lock().frame_jpeg(frame.id)? else { continue };
        let name = format!("{}.jpg", frame.id);
        write_file(&files.photos.join(&name), &jpeg)?;
        write_file(&files.photos.join(&name).with_extension("json"), frame.review.to_labelme(&name).as_bytes())?;
    }
    Ok(())
}
