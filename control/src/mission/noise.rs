//! How far odometry and markers are trusted. The pose filter and the mapper assume the same.

/// Odometry's errors are taken to be independent after this many metres.
const CORRELATION_LENGTH: f64 = 0.3;
/// The standard deviation of the heading, as a share of each turn.
const TURN_ERROR: f64 = 0.02;
/// A turn on the spot moves the robot too. In that, a radian counts as this many metres.
const TURN_RADIUS: f64 = 0.04;
/// The standard deviation of a marker's position, across the line of sight and along it, as shares of its distance.
const MARKER_LATERAL_ERROR: f64 = 0.01;
const MARKER_RANGE_ERROR: f64 = 0.03;
/// This many metres are added to both standard deviations.
const MARKER_BASE_ERROR: f64 = 0.01;

/// The standard deviations of one step of the odometry.
pub(crate) struct OdometryStdDevs {
    /// Along each axis, in metres.
    pub(crate) position: f64,
    /// In radians.
    pub(crate) heading: f64,
}

/// Those of a marker's position, in metres.
pub(crate) struct MarkerStdDevs {
    /// Along the line of sight.
    pub(crate) along: f64,
    pub(crate) across: f64,
}

/// For a step of this length and this turn. `odometry_error` is a standard deviation, as a share of the distance.
pub(crate) fn odometry_std_devs(length: f64, turn: f64, odometry_error: f64) -> OdometryStdDevs {
    OdometryStdDevs {
        position: odometry_error * ((length + TURN_RADIUS * turn.abs()) * CORRELATION_LENGTH).sqrt(),
        heading: TURN_ERROR * ((turn.abs() + length) * CORRELATION_LENGTH).sqrt(),
    }
}

/// For a marker that is this many metres away.
pub(crate) fn marker_std_devs(distance: f64) -> MarkerStdDevs {
    MarkerStdDevs {
        along: MARKER_RANGE_ERROR * distance + MARKER_BASE_ERROR,
        across: MARKER_LATERAL_ERROR * distance + MARKER_BASE_ERROR,
    }
}
