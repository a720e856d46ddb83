//! The kinds of file that commands write, and what it costs to lose one.

/// What a file is. An earlier result is replaced only by one of its own kind.
///
/// The journal stores these names, so a renamed kind would make its earlier results need `--overwrite`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum OutputKind {
    /// A mask of `detect`.
    Mask,
    /// A photo or a video with its results drawn on it.
    Overlay,
    /// A rerun view of a replay or a simulation.
    View,
    /// The table or the map of a survey.
    Survey,
    /// The contact sheet of a data set.
    ContactSheet,
    /// A board or a marker, to print.
    Printout,
    /// A learning curve, or the report of a fine-tuning.
    Report,
    /// A view that `synth` rendered, or the labels of those.
    SyntheticSet,
    /// Other people's networks with their settings.
    ImportedModel,
    /// A man page or a shell's completions.
    Manual,
    /// A library that was fetched.
    Download,
    /// A rerun view of a running robot.
    LiveView,
    /// An MCAP file.
    Recording,
    /// A trained model, or a file of the run that trains it.
    Model,
    /// A measured lens.
    Calibration,
    /// A file of a pen's map.
    Map,
    /// A robot's TOML file.
    Configuration,
    /// A certificate or a private key.
    Certificate,
    /// A frame that was chosen for labelling, or its labels.
    Labels,
}

impl OutputKind {
    /// Whether running a command again, on inputs that are still there, gives such a file back.
    pub(super) fn is_cheap(self) -> bool {
        use OutputKind::*;
        match self {
            Mask | Overlay | View | Survey | ContactSheet | Printout | Report | SyntheticSet | ImportedModel
            | Manual | Download => true,
            LiveView | Recording | Model | Calibration | Map | Configuration | Certificate | Labels => false,
        }
    }
}
