//! Perception and control as separate processes, joined by zenoh.

use std::sync::mpsc;

use clutch_bus::messages::Twist;
use clutch_bus::{Bus, CMD_VEL};
use clutch_tests::{Desk, PATIENCE, Running, ends_with, free_endpoint, nest, repository};
use serde_json::Value;

/// A desk with `count` photos of a nest in `in/`. Its nearest egg lies to the left.
fn desk_with_nest(count: usize) -> Desk {
    let desk = Desk::default();
    desk.write("nest.jpg", nest(1, false).0.to_jpeg(90).unwrap());
    desk.write("in/notes.txt", "");
    (0..count).for_each(|number| {
        std::fs::hard_link(desk.path("nest.jpg"), desk.path(format!("in/{number:04}.jpg"))).unwrap()
    });
    desk
}

fn perception(desk: &Desk, endpoint: &str) -> Running {
    Running::start(&mut desk.clutch(&format!("replay in --no-view --live --fps 30 --connect {endpoint}")))
}

fn controller(desk: &Desk, endpoint: &str) -> Running {
    let running = Running::start(&mut desk.clutch(&format!("control --listen {endpoint}")));
    running.line_with("listening on");
    running
}

/// The robot's body: it follows `clutch/cmd_vel`.
struct Body {
    twists: mpsc::Receiver<Twist>,
    _connection: (clutch_bus::Subscriber, Bus),
}

impl Body {
    fn connect(endpoint: &str) -> Self {
        let (bus, (sender, twists)) = (Bus::open(None, Some(endpoint.parse().unwrap())).unwrap(), mpsc::channel());
        Self {
            twists,
            _connection: (bus.subscribe(&CMD_VEL, move |twist| sender.send(twist).unwrap_or(())).unwrap(), bus),
        }
    }

    fn next(&self) -> Twist {
        self.twists.recv_timeout(PATIENCE).expect("the controller keeps publishing")
    }

    fn wait_until_moving(&self) -> Twist {
        (0..5000).map(|_| self.next()).find(|twist| *twist != Twist::default()).expect("it sets off")
    }
}

#[test]
fn the_controller_steers_for_the_egg_and_stops_when_perception_is_killed() {
    let (desk, endpoint) = (desk_with_nest(4000), free_endpoint());
    let (_controller, body) = (controller(&desk, &endpoint), Body::connect(&endpoint));
    assert_eq!(body.next(), Twist::default());
    // The second round shows that a restarted perception is taken back.
    for _ in 0..2 {
        let seeing = perception(&desk, &endpoint);
        assert!(body.wait_until_moving().angular.z > 0.0);
        drop(seeing);
        body.twists.try_iter().for_each(drop);
        // Counted in the controller's own 20 ms ticks, which a busy machine can only make fewer: 12 are 240 ms.
        let moving: Vec<bool> = (0..40).map(|_| body.next() != Twist::default()).collect();
        assert!(!moving[11..].contains(&true), "{moving:?}");
    }
}

#[test]
fn perception_outlives_a_killed_controller_and_feeds_its_successor() {
    let (desk, endpoint) = (desk_with_nest(4000), free_endpoint());
    let _seeing = perception(&desk, &endpoint);
    controller(&desk, &endpoint).line_with("approaching");
    let (successor, body) = (controller(&desk, &endpoint), Body::connect(&endpoint));
    body.wait_until_moving();
    assert!(ends_with(1, &mut desk.clutch(&format!("control --listen {endpoint}"))).log.contains("cannot listen on"));

    successor.signal("TERM");
    assert!(successor.succeeds());
    while body.next() != Twist::default() {}
}

#[test]
fn a_hen_in_the_way_stops_the_robot() {
    let (desk, endpoint) = (desk_with_nest(4000), free_endpoint());
    // All of the photos are links to this one.
    desk.write("nest.jpg", nest(1, true).0.to_jpeg(90).unwrap());
    let controller = Running::start(&mut desk.clutch(&format!("control --json --listen {endpoint}")));
    let _seeing = perception(&desk, &endpoint);
    let tick: Value = serde_json::from_str(&controller.line_with("hen_in_the_way")).unwrap();
    assert_eq!(["eggs", "hens", "linear", "angular"].map(|key| tick[key].as_f64().unwrap()), [3.0, 1.0, 0.0, 0.0]);
}

#[test]
fn replay_ends_although_a_subscriber_is_frozen() {
    let (desk, endpoint) = (desk_with_nest(60), free_endpoint());
    let replay = Running::start(&mut desk.clutch(&format!("replay in --no-view --wait --fps 20 --listen {endpoint}")));
    let frozen = Running::start(&mut desk.clutch(&format!("control --connect {endpoint}")));
    replay.line_with("in/0000.jpg");
    frozen.signal("STOP");
    replay.line_with("60 frames, 0 dropped");
    assert!(replay.succeeds());
}

#[test]
fn python_reads_the_eggs_through_the_controller() {
    let (desk, endpoint) = (desk_with_nest(4000), free_endpoint());
    let _controller = controller(&desk, &endpoint);
    let reader = Running::start(desk.python(&repository("examples/read_eggs.py")).arg(&endpoint));
    let replay = Running::start(&mut desk.clutch(&format!("replay in --json --no-view --fps 10 --connect {endpoint}")));
    let [read, sent]: [Value; 2] =
        [reader, replay].each_ref().map(|program| serde_json::from_str(&program.line_with("\"sequence\"")).unwrap());
    assert_eq!(read["eggs"].as_array().unwrap().len(), 3);
    for (egg, axis) in (0..3).flat_map(|egg| (0..3).map(move |axis| (egg, axis))) {
        let [read, sent] =
            [&read["eggs"][egg][axis], &sent["eggs"][egg]["position"][axis]].map(|metres| metres.as_f64().unwrap());
        assert!((read - sent).abs() < 1e-4);
    }
}
