//! `clutch train` on several ranks: those of Open MPI, and its own.

use std::process::Command;

use clutch_network::Model;
use clutch_tests::{Desk, Running, desk_to_train_on, ends_with, repository, say_skipped};

const MPIRUN: &str =
    "mpirun --allow-run-as-root --oversubscribe --bind-to none --mca btl self,vader --mca oob_tcp_if_include lo -n 2";
const TRAIN: &str = "train set --recipe recipe.toml --threads 1";

/// Two ranks, started in each of the two ways.
fn both_ways(desk: &Desk, words: &str) -> [Command; 2] {
    [
        desk.clutch(&format!("{TRAIN} {words} --out own --devices cpu,cpu")),
        desk.clutch_under(MPIRUN, &format!("{TRAIN} {words} --out mpi --device cpu")),
    ]
}

/// The process of each rank.
fn processes(job: &Running) -> Vec<String> {
    let mut lines = [0, 1].map(|_| job.line_with("device: ").split_once("(rank ").unwrap().1.to_string());
    lines.sort();
    lines.iter().map(|line| line.rsplit(' ').next().unwrap().trim_end_matches(')').into()).collect()
}

fn kill(signal: &str, process: &str) {
    ends_with(0, Command::new("sh").args(["-c", &format!("kill -{signal} {process}")]));
}

/// The distance between two runs' weights, as a share of the way that the first has come.
fn difference(desk: &Desk, runs: [&str; 2]) -> f32 {
    let weights = |model: Model| model.graph().convs().flat_map(|(_, conv)| conv.weights.clone()).collect::<Vec<_>>();
    let [a, b] = runs.map(|run| weights(Model::read(&desk.path(run).join("model.onnx")).unwrap()));
    let distance = |other: &[f32]| a.iter().zip(other).map(|(a, b)| (a - b).powi(2)).sum::<f32>().sqrt();
    distance(&b) / distance(&weights(Model::bundled()))
}

#[test]
fn two_ranks_match_one_with_the_doubled_batch() {
    let desk = desk_to_train_on("steps = 10\nmine_every = 5");
    desk.write("doubled.toml", String::from_utf8(desk.read("recipe.toml")).unwrap().replace("batch = 4", "batch = 8"));
    ends_with(0, &mut desk.clutch("train set --backgrounds empty --recipe doubled.toml --out one --device cpu"));
    ends_with(0, &mut desk.clutch("train set --backgrounds empty --recipe recipe.toml --out half --device cpu"));
    for (mut command, run) in both_ways(&desk, "--backgrounds empty").into_iter().zip(["own", "mpi"]) {
        let outcome = ends_with(0, &mut command);
        let are_equal = outcome.log.contains("all 2 ranks hold equal weights") && !outcome.log.contains("drifted");
        assert!(
            are_equal && outcome.log.contains("mined 6") && outcome.out == format!("{run}/model.onnx\n"),
            "{outcome:?}"
        );
        let differences = [run, "half"].map(|other| difference(&desk, ["one", other]));
        assert!(differences[0] < 0.01 && differences[1] > 0.3, "{differences:?}");
    }
}

#[test]
fn ranks_in_two_network_namespaces_train_together() {
    let desk = desk_to_train_on("steps = 4");
    if !Command::new("unshare")
        .args(["--map-root-user", "--net", "ip", "link", "add", "type", "veth"])
        .status()
        .is_ok_and(|status| status.success())
    {
        return say_skipped("network namespaces");
    }
    let launcher =
        format!("unshare --map-root-user --net --mount bash {}", repository("tests/two_machines.sh").display());
    let log = ends_with(0, &mut desk.clutch_under(&launcher, &format!("{TRAIN} --out run --device cpu"))).log;
    assert!(log.contains("all 2 ranks hold equal weights") && !log.contains("drifted"), "{log}");
    let megabytes: u32 = log.rsplit_once("megabytes over the cable: ").unwrap().1.trim().parse().unwrap();
    assert!(megabytes >= 4 * 6, "{log}");
}

#[test]
fn a_rank_that_dies_or_freezes_is_named_and_the_run_resumes_on_another_number() {
    let desk = desk_to_train_on("steps = 100000\ncheckpoint_every = 2");
    for (signal, rank, words) in [
        ("KILL", 1, ["rank 1 has died", "rank 1 with PID"]),
        ("STOP", 1, ["rank 1 has made no progress"; 2]),
        ("STOP", 0, ["rank 0 has made no progress"; 2]),
    ] {
        for (mut command, words) in both_ways(&desk, "--stall-seconds 12").into_iter().zip(words) {
            let job = Running::start(&mut command);
            let processes = processes(&job);
            job.line_with("images/s");
            job.line_with("images/s");
            kill(signal, &processes[rank]);
            job.line_with(words);
            assert!(!job.succeeds());
            // One that has ended but is not yet reaped has no command line.
            assert!(
                processes
                    .iter()
                    .all(|process| std::fs::read(format!("/proc/{process}/cmdline")).unwrap_or_default().is_empty())
            );
        }
    }
    for words in ["--out own --devices cpu,cpu,cpu", "--out mpi --device cpu"] {
        let job = Running::start(&mut desk.clutch(&format!("{TRAIN} {words}")));
        job.line_with("resuming at step");
        job.line_with("images/s");
        job.signal("TERM");
        job.line_with("its checkpoint is written");
    }
}

#[test]
fn sigterm_to_any_rank_saves_the_last_step_and_a_single_run_then_ends_as_if_nothing_had_happened() {
    let desk = desk_to_train_on("steps = 60\ncheckpoint_every = 1000\njudge_every = 20");
    for (mut command, run) in both_ways(&desk, "--steps 100000").into_iter().zip(["own", "mpi"]) {
        let job = Running::start(&mut command);
        let processes = processes(&job);
        job.line_with("expected: ");
        kill("TERM", &processes[1]);
        let last = job.line_with("images/s");
        job.line_with("its checkpoint is written");
        assert!(!job.succeeds());
        let resumed = Running::start(&mut desk.clutch(&format!("{TRAIN} --out {run}"))).line_with("resuming at step");
        assert_eq!(resumed.split([' ', ';']).nth(3), last.split(' ').nth(1));
    }
    ends_with(0, &mut desk.clutch(&format!("{TRAIN} --out whole --device cpu")));
    let job = Running::start(&mut desk.clutch(&format!("{TRAIN} --out parts --device cpu")));
    job.line_with("expected: ");
    job.signal("TERM");
    job.succeeds();
    ends_with(0, &mut desk.clutch(&format!("{TRAIN} --out parts --device cpu")));
    assert!(desk.read("parts/model.onnx") == desk.read("whole/model.onnx"));
}

#[test]
fn a_disk_that_hangs_under_the_leader_s_paperwork_holds_up_no_step_and_one_under_a_loader_ends_the_job() {
    let desk = desk_to_train_on("steps = 100000\ncheckpoint_every = 2\njudge_every = 6");
    let job = Running::start(
        &mut desk.clutch(&format!("{TRAIN} --out run --devices cpu,cpu --patience 0 --stall-seconds 12")),
    );
    let hang = |file: std::path::PathBuf| {
        ends_with(0, Command::new("mkfifo").arg(desk.path("pipe")));
        std::fs::rename(desk.path("pipe"), file).unwrap();
    };
    job.line_with("held out: ");
    job.line_with("held out: ");
    hang(desk.path("run/events").read_dir().unwrap().next().unwrap().unwrap().path());
    job.lines_so_far();
    (0..15).for_each(|_| drop(job.line_with("images/s")));
    hang(desk.path("set/images/3.jpg"));
    job.line_with("has made no progress");
    assert!(!job.succeeds());
}
