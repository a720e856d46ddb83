//! Reading the file: its text, its tables, and single parts of it for commands that must work without the rest.

use std::collections::BTreeMap;
use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result, anyhow, ensure};
use clutch_bus::Endpoint;
use clutch_perception::{CameraSettings, Lens, redact_passwords};
use serde::Deserialize;
use toml::de::{DeTable, DeValue};

use super::arm::ArmTable;
use super::body::BodyTable;
use super::bus::{BusTable, parse_endpoint};
use super::camera::{CameraTable, MountTable};
use super::capture::CaptureTable;
use super::control::{ControlTable, OdometryTable};
use super::eggs::EggsTable;
use super::feetech::FeetechTable;
use super::gait::GaitTable;
use super::pen::{MissionTable, PenTable};
use super::perception::PerceptionTable;
use super::power::Power;
use super::record::RecordTable;
use super::ros2::Ros2Table;
use super::servos::ServoTable;
use super::source::Source;
use super::stop::Stop;
use super::suggestion::explain_toml_error;

const VERSION: i64 = 1;
const MAX_BYTES: u64 = 1 << 20;

/// The file as it is written, with its values not yet checked.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct ConfigFile {
    #[serde(rename = "version")]
    _version: Option<u32>,
    pub(super) camera: Option<CameraTable>,
    pub(super) mount: Option<MountTable>,
    #[serde(default)]
    pub(super) capture: CaptureTable,
    #[serde(default)]
    pub(super) perception: PerceptionTable,
    #[serde(default)]
    pub(super) eggs: EggsTable,
    #[serde(default)]
    pub(super) odometry: OdometryTable,
    #[serde(default)]
    pub(super) control: ControlTable,
    #[serde(default)]
    pub(super) bus: BusTable,
    #[serde(default)]
    pub(super) pen: PenTable,
    #[serde(default)]
    pub(super) mission: MissionTable,
    #[serde(default)]
    pub(super) body: BodyTable,
    #[serde(default)]
    pub(super) arm: ArmTable,
    #[serde(default)]
    pub(super) gait: GaitTable,
    #[serde(default)]
    pub(super) feetech: FeetechTable,
    #[serde(default)]
    pub(super) servos: BTreeMap<String, ServoTable>,
    #[serde(default)]
    pub(super) stop: Stop,
    #[serde(default)]
    pub(super) power: Power,
    pub(super) record: Option<RecordTable>,
    pub(super) ros2: Option<Ros2Table>,
}

impl ConfigFile {
    pub(super) fn parse(source: &Source) -> Result<Self> {
        let explain = |error| explain_toml_error(&error, source);
        // The version is checked first, so that a newer file's keys are not reported as misspelt.
        let tables = source.text.parse::<toml::Table>().map_err(explain)?;
        let version = tables.get("version").and_then(toml::Value::as_integer).unwrap_or(VERSION);
        ensure!(
            version == VERSION,
            "it has version {version}, and this Clutch reads version {VERSION}; upgrade Clutch"
        );
        toml::from_str(source.text).map_err(explain)
    }
}

pub fn read_text(path: &Path) -> Result<String> {
    let mut bytes = Vec::new();
    std::fs::File::open(path)?.take(MAX_BYTES + 1).read_to_end(&mut bytes)?;
    ensure!(bytes.len() as u64 <= MAX_BYTES, "it is larger than 1 MiB");
    Ok(encoding_rs::UTF_8.decode(&bytes).0.into())
}

/// Reads a file and gives it to `parse`. An error names the file.
pub(super) fn read_with<T>(path: &Path, parse: impl FnOnce(&Source) -> Result<T>) -> Result<T> {
    read_text(path)
        .and_then(|text| parse(&Source { text: &text, path }))
        // An error may quote a GStreamer pipeline that holds a password.
        .map_err(|error| anyhow!(redact_passwords(&format!("{error:#}"))))
        .with_context(|| {
            format!("{} is not a usable configuration (docs/configuration.md lists the keys)", path.display())
        })
}

/// Reads only where the controller listens. A mistake elsewhere in the file must not keep a stop from being sent.
pub fn read_endpoint(path: Option<&Path>) -> Result<Endpoint> {
    let Some(path) = path else { return Ok(Endpoint::default()) };
    read_with(path, |source| {
        let (tables, _errors) = DeTable::parse_recoverable(source.text);
        let root = DeValue::Table(tables.into_inner());
        let endpoint = root.get("bus").and_then(|bus| bus.get_ref().get("endpoint")?.get_ref().as_str());
        parse_endpoint(source, endpoint)
    })
}

/// Reads only the lens, for when the mount is still to be measured.
pub fn read_lens(path: Option<&Path>) -> Result<Option<Lens>> {
    let Some(path) = path else { return Ok(None) };
    read_with(path, |source| match ConfigFile::parse(source)?.camera {
        Some(camera) => Ok(Some(camera.to_lens(source)?)),
        None => Ok(None),
    })
}

/// Reads only the camera's settings, for when its calibration file may not exist yet.
pub fn read_capture(path: Option<&Path>) -> Result<CameraSettings> {
    let Some(path) = path else { return Ok(CameraSettings::default()) };
    read_with(path, |source| {
        let file = ConfigFile::parse(source)?;
        let lens = file.camera.and_then(|camera| camera.to_lens(source).ok());
        file.capture.to_settings(source, lens)
    })
}
