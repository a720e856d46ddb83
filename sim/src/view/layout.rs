//! The panels of the view, and the paths of what they show.

use rerun::blueprint::components::PanelState;
use rerun::blueprint::{
    Blueprint, BlueprintPanel, Horizontal, SelectionPanel, Spatial2DView, Spatial3DView, TimePanel, TimeSeriesView,
    Vertical,
};

pub(super) const TIMELINE: &str = "frame";
/// The picture, with its masks and boxes below this path.
pub(super) const PICTURE: &str = "picture";
/// Everything in the robot's ground frame.
pub(super) const GROUND: &str = "ground";
pub(super) const DELAYS: &str = "delays";

pub(super) fn blueprint() -> Blueprint {
    let picture = Spatial2DView::new("Camera").with_origin(PICTURE);
    let ground = Spatial3DView::new("Ground").with_origin(GROUND);
    let delays = TimeSeriesView::new("Delay of each stage (ms)").with_origin(DELAYS);
    let side = Vertical::new([ground.into(), delays.into()]).with_row_shares([2.0, 1.0]);
    Blueprint::new(Horizontal::new([picture.into(), side.into()]).with_column_shares([3.0, 2.0]))
        .with_blueprint_panel(BlueprintPanel::from_state(PanelState::Collapsed))
        .with_selection_panel(SelectionPanel::from_state(PanelState::Collapsed))
        .with_time_panel(TimePanel::new().with_state(PanelState::Collapsed).with_timeline(TIMELINE).with_fps(20.0))
}
