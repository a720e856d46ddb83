//! Where the rerun view goes: a window, or else a file.

use std::path::PathBuf;

use anyhow::Result;
use clutch_perception::Frame;
use clutch_platform::{OutputFile, OutputKind, OutputPath, Outputs};
use clutch_sim::SimulationState;
use clutch_viewer::{View, ViewError};

#[derive(Debug, Default, clap::Args)]
pub struct ViewFlags {
    /// Save the rerun view to this file, and open no window
    #[arg(long, value_name = "FILE")]
    pub rrd: Option<OutputPath>,
    /// Neither show nor save the rerun view
    #[arg(long, conflicts_with = "rrd")]
    pub no_view: bool,
}

/// The rerun view of a command. The default shows nothing.
#[derive(Default)]
pub struct ViewOutput {
    view: Option<View>,
    /// The file that the view is saved to; `None` for a window.
    file: Option<PathBuf>,
}

/// Where a view is to go.
pub enum ViewTarget {
    Nowhere,
    File(OutputFile),
    /// Where no window can be opened, the view is saved under this name in the current folder.
    Window {
        fallback_file: &'static str,
        kind: OutputKind,
    },
}

impl ViewFlags {
    /// The target that the flags ask for. Without any, that is a window if there is a `fallback_file`, and else nowhere.
    pub fn claim(
        &self,
        fallback_file: Option<&'static str>,
        kind: OutputKind,
        outputs: &Outputs,
    ) -> Result<ViewTarget> {
        Ok(match (&self.rrd, fallback_file) {
            (Some(file), _) => ViewTarget::File(outputs.claim(file, kind)?),
            (None, Some(fallback_file)) if !self.no_view => ViewTarget::Window { fallback_file, kind },
            _ => ViewTarget::Nowhere,
        })
    }
}

impl ViewTarget {
    pub fn open(self, classes: Vec<String>, outputs: &Outputs) -> Result<ViewOutput> {
        let (fallback_file, kind) = match self {
            Self::Nowhere => return Ok(ViewOutput::default()),
            Self::File(file) => return Ok(ViewOutput::save(file, classes)?),
            Self::Window { fallback_file, kind } => (fallback_file, kind),
        };
        let cause = match View::open(classes.clone()) {
            Ok(window) => return Ok(ViewOutput { view: Some(window), file: None }),
            Err(cause) => cause,
        };
        let save = || {
            let file = outputs.claim_or_number(fallback_file.as_ref(), kind)?;
            let message = format!("{cause}, so the view goes to {}", file.path().display());
            if matches!(cause, ViewError::NoDisplay) {
                tracing::info!("{message}")
            } else {
                tracing::warn!("{message}")
            }
            ViewOutput::save(file, classes)
        };
        // Nobody asked for this file, so a folder that cannot be written to is no reason to stop.
        Ok(save().unwrap_or_else(|error| {
            tracing::warn!("{cause}, and {error}; going on without a view");
            ViewOutput::default()
        }))
    }
}

impl ViewOutput {
    fn save(file: OutputFile, classes: Vec<String>) -> Result<Self, ViewError> {
        Ok(Self { file: Some(file.path().into()), view: Some(View::save(file, classes)?) })
    }

    pub fn is_window(&self) -> bool {
        self.view.is_some() && self.file.is_none()
    }

    pub fn show(&self, frame: &Frame) {
        if let Some(view) = &self.view {
            view.show(frame);
        }
    }

    /// Shows a frame within the simulated coop. `state` is called only if there is a view.
    pub fn show_simulated(&self, frame: &Frame, state: impl FnOnce() -> SimulationState) {
        if let Some(view) = &self.view {
            view.show_with_simulation(frame, Some(state()));
        }
    }

    pub fn finish(self) -> Result<()> {
        if let Some(view) = self.view {
            view.finish()?;
        }
        if let Some(file) = self.file {
            tracing::info!(
                "saved the view; open it with `rerun --bind 127.0.0.1 {}` (from `pipx install rerun-sdk=={}`)",
                file.display(),
                View::RERUN_VERSION
            );
        }
        Ok(())
    }
}
