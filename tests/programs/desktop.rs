//! Following a running robot: `echo`, `view`, and the gate to a network, here on loopback.

use std::process::Command;

use clutch_tests::{Desk, Running, ends_with, free_endpoint, repository, webcam_robot};

#[test]
fn echo_and_view_follow_a_running_robot() {
    let (desk, endpoint) = (webcam_robot(), free_endpoint());
    assert!(
        ends_with(1, &mut desk.clutch(&format!("echo --seconds 0.2 --connect {endpoint}")))
            .log
            .contains("nothing answers")
    );
    let robot = Running::start(&mut desk.clutch(&format!("run --config robot.toml --listen {endpoint}")));
    robot.line_with("approaching");
    let echo = |words: &str| ends_with(0, &mut desk.clutch(&format!("echo {words} --count 2 --connect {endpoint}")));
    assert!(echo("").out.contains("3 seen ("));
    assert!(echo("clutch/cmd_vel").out.contains("m/s forward") && echo("floor").out.contains("m² clear"));
    let tracks = echo("tracks --json").json();
    assert_eq!((tracks.len(), &tracks[0]["message"]["eggs"][2]["confirmed"]), (2, &true.into()));

    ends_with(0, &mut desk.clutch(&format!("view --seconds 4 --connect {endpoint}")));
    let contents =
        ends_with(0, Command::new("rerun").env("CI", "true").args(["rrd", "stats"]).arg(desk.path("view.rrd"))).out;
    assert!(
        ["picture/photo", "picture/boxes", "ground/tracks", "ground/clear"].iter().all(|path| contents.contains(path)),
        "{contents}"
    );
}

#[test]
fn only_a_desktop_with_the_robots_certificate_reads_or_commands() {
    let (desk, plain, gate) = (Desk::default(), free_endpoint(), free_endpoint().replace("tcp/", "tls/"));
    ends_with(0, &mut desk.clutch(&format!("certify my;keys --host 127.0.0.1 --listen {gate} --out robot.toml")));
    assert!(ends_with(1, &mut desk.clutch("certify my;keys --host a")).log.contains("holds certificates already"));
    ends_with(0, &mut desk.clutch("certify other --host 127.0.0.1"));
    // These trust the robot, so that it is the robot that refuses them.
    for file in ["authority.pem", "certificate.pem", "key.pem"] {
        desk.write(format!("ours/{file}"), desk.read(&format!("my;keys/desktop/{file}")));
    }
    desk.write("other/desktop/authority.pem", desk.read("ours/authority.pem"));
    let robot = Running::start(&mut desk.clutch(&format!("control --json --config robot.toml --listen {plain}")));
    robot.line_with("open to desktops");

    let client = |status, endpoint: &str, words: [&str; 2]| {
        ends_with(status, desk.python(&repository("tests/zenoh_client.py")).arg(endpoint).args(words))
    };
    let in_plain = gate.replace("tls/", "tcp/");
    for (endpoint, words) in
        [(&gate, ["ours", "without"]), (&gate, ["other/desktop", "with"]), (&in_plain, ["ours", "without"])]
    {
        let outcome = client(1, endpoint, words);
        assert!(outcome.log.contains("refused") && outcome.out.is_empty(), "{outcome:?}");
    }
    let echo = |status, words: &str| {
        ends_with(status, &mut desk.clutch(&format!("echo cmd_vel --count 1 --connect {gate} {words}")))
    };
    assert!(echo(1, "--certificates other/desktop --seconds 1").log.contains("one side refuses the other"));
    assert!(echo(1, "").log.contains("needs --certificates"));
    assert!(echo(0, "--certificates my;keys/desktop").out.contains("0.000 m/s forward"));

    // Whoever is let in is acted on, and the controller has acted on nobody before.
    assert!(!robot.lines_so_far().iter().any(|line| line.contains("no_egg")));
    assert_eq!(client(0, &gate, ["ours", "with"]).out, "heard\n");
    robot.line_with("no_egg");
}

#[test]
fn malformed_and_oversized_messages_are_dropped_and_counted() {
    let (desk, endpoint) = (Desk::default(), free_endpoint());
    let robot = Running::start(&mut desk.clutch(&format!("control --listen {endpoint}")));
    robot.line_with("listening on");
    ends_with(0, desk.python(&repository("tests/zenoh_client.py")).args([&endpoint, "junk"]));
    robot.line_with("no egg in view");
    robot.signal("INT");
    robot.line_with("dropped 2 malformed and 1 oversized messages");
    assert!(robot.succeeds());
}
