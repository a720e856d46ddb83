//! What was understood of a configuration, for its owner to compare with the real robot and pen.

use clutch_control::body::spotmicro::GaitPattern;
use clutch_control::body::{ArmKind, BaseKind};
use clutch_control::{Pen, ReachableFloor};
use clutch_perception::{Device, View};

use super::{Config, Ros2Config};

impl Config {
    /// A topic and a sentence for each part.
    pub fn summary(&self) -> Vec<(&'static str, String)> {
        let mut lines = vec![("camera", self.describe_capture())];
        match self.view() {
            Some(view) => lines.extend([("lens", describe_lens(&view)), ("mount", describe_mount(&view))]),
            None => lines.push(("lens", "not described, so nothing gets a position; add [camera] and [mount]".into())),
        }
        lines.push(("body", self.describe_body()));
        lines.extend(self.describe_arm().map(|text| ("arm", text)));
        if self.robot.described_body().base == BaseKind::SpotMicro {
            lines.push(("gait", self.describe_gait()));
        }
        match &self.pen {
            Some(pen) => lines.extend(self.describe_pen(pen)),
            None => lines.push(("pen", "none, so there is no mission, and no servo is driven".into())),
        }
        let button = self.stop.button().map(|button| format!("a button on GPIO line {}, and ", button.line));
        lines.push(("stop", format!("{}`clutch send stop`, at {}", button.unwrap_or_default(), self.bus.endpoint)));
        lines.extend(self.ros2.as_ref().map(|ros2| ("ros2", describe_ros2(ros2))));
        lines
    }

    fn describe_capture(&self) -> String {
        let mode = format!("at {}, {} frames a second", self.capture.size, self.capture.rate);
        match &self.capture.device {
            Device::First => format!("the first that is plugged in, {mode}"),
            Device::V4l2(path) => format!("{}, {mode}", path.display()),
            // The pipeline may hold a password.
            Device::GStreamer(_) => "a GStreamer pipeline".into(),
            Device::Ros2(topic, _) => format!("the topic {topic} of ROS 2"),
        }
    }

    fn describe_body(&self) -> String {
        let robot = &self.robot;
        match (robot.body.base, &robot.wiring) {
            (BaseKind::LeKiwi, Some(wiring)) => {
                format!("a LeKiwi {}, with an IMU on {}", self.describe_port(), wiring.bus.display())
            }
            (BaseKind::LeKiwi, None) => format!("a LeKiwi {}, without an IMU", self.describe_port()),
            (BaseKind::SpotMicro, Some(wiring)) => {
                let calibrated = robot.hobby_servos().filter(|joint| robot.calibrated.contains(joint)).count();
                format!(
                    "the walker on {}; {calibrated} of its {} servos are calibrated",
                    wiring.bus.display(),
                    robot.hobby_servos().len()
                )
            }
            (BaseKind::SpotMicro, None) => "the walker, only in simulation, since [body] names no `i2c`".into(),
            (BaseKind::Remote, None) => {
                "another base, through clutch/cmd_vel, since [body] names no `i2c` and no `kind` of ours".into()
            }
            (BaseKind::Remote, Some(_)) => "another base, through clutch/cmd_vel".into(),
        }
    }

    /// `None` for the walker's own arm, and for that of another base.
    fn describe_arm(&self) -> Option<String> {
        let body = &self.robot.body;
        Some(match body.arm {
            ArmKind::So101 => {
                let state =
                    self.robot.check_so101().map_or_else(|error| error.to_string(), |()| "it is calibrated".into());
                format!("an SO-101 {}, which grips with {} N; {state}", self.describe_port(), body.so101.grip_force)
            }
            arm if arm == body.base.usual_arm() => return None,
            ArmKind::Sprung => "the small arm with sprung jaws".into(),
            ArmKind::Remote => "another arm, through clutch/grasp".into(),
        })
    }

    fn describe_port(&self) -> String {
        self.robot.link.as_ref().map_or("whose port is not known".into(), |link| format!("on {}", link.port.display()))
    }

    fn describe_gait(&self) -> String {
        let gait = self.robot.body.spotmicro.gait;
        let pattern = if gait.pattern == GaitPattern::Walk { "walk" } else { "trot" };
        format!("a {pattern} of up to {:.2} m/s, with the hips {} m up", gait.speed * gait.odometry_scale, gait.height)
    }

    fn describe_pen(&self, pen: &Pen) -> [(&'static str, String); 4] {
        let mission = &self.mission;
        let floor = ReachableFloor::new(pen, mission);
        let walls = format!(
            "{:.1} m² of floor, of which {:.0}% is within reach; corners: {}, zones: {}, markers: {}",
            floor.total_area,
            100.0 * floor.reachable_area / floor.total_area,
            pen.outline.len(),
            pen.keep_out.len(),
            pen.markers.len()
        );
        let [x, y] = pen.home.position;
        let home = format!("at ({x}, {y}), facing {:.0}° to the left of the x axis", pen.home.heading.to_degrees());
        let limits = format!(
            "the robot is {} m across, passes doors of {:.2} m, grasps {} m ahead, and carries {} eggs",
            2.0 * mission.radius,
            floor.door_width,
            mission.reach,
            mission.pockets
        );
        let mut hens = format!("it holds still while one is within {} m", mission.hen_distance);
        if mission.blind_spots.flank_straight_paths(mission.radius) {
            hens += "; its lens is narrow, so it stops every few steps to look to both sides";
        }
        [("pen", walls), ("home", home), ("mission", limits), ("hens", hens)]
    }
}

fn describe_ros2(Ros2Config { settings, accepts_orders, base }: &Ros2Config) -> String {
    let orders = if *accepts_orders { "all orders" } else { "only a stop" };
    let base = base.as_ref().map(|base| format!(", and drives {}", base.cmd_vel)).unwrap_or_default();
    format!(
        "{} in domain {}, through {}; it takes {orders}{base}",
        settings.namespace, settings.domain, settings.router
    )
}

fn describe_lens(view: &View) -> String {
    let [across, down] = view.intrinsics().field_of_view().map(f64::to_degrees);
    format!("it sees {across:.0}° across and {down:.0}° from top to bottom")
}

fn describe_mount(view: &View) -> String {
    let mount = view.rig().mount;
    let floor = match view.floor_ahead().map(|range| range.into_inner()) {
        None => "no floor straight ahead".into(),
        Some((nearest, View::MAX_DISTANCE)) => format!("the floor from {nearest:.2} m ahead"),
        Some((nearest, furthest)) => format!("the floor from {nearest:.2} to {furthest:.2} m ahead"),
    };
    format!("{} m up and tilted {:.0}° down; it sees {floor}", mount.position.z, mount.pitch.to_degrees())
}
