//! `clutch train` on several ranks, whether Open MPI starts them or Clutch does.

use std::process::Command;

use clutch_inference::Model;
use clutch_tests::{
    Process, RunCommand, TestDir, assert_contains, assert_lacks, dir_with_training_set, number_after, repository_path,
    send_signal,
};

const MPIRUN: &str =
    "mpirun --allow-run-as-root --oversubscribe --bind-to none --mca btl self,vader --mca oob_tcp_if_include lo -n 2";
const TRAIN: &str = "train set --recipe recipe.toml --threads 1";

/// What starts the two ranks of a job.
#[derive(Clone, Copy, Debug)]
enum Launcher {
    Clutch,
    Mpi,
}

impl Launcher {
    const ALL: [Self; 2] = [Self::Clutch, Self::Mpi];

    fn run_folder(self) -> &'static str {
        match self {
            Self::Clutch => "own",
            Self::Mpi => "mpi",
        }
    }

    fn train(self, dir: &TestDir, arguments: &str) -> Command {
        let train = format!("{TRAIN} {arguments} --out {}", self.run_folder());
        match self {
            Self::Clutch => dir.clutch(&format!("{train} --devices cpu,cpu")),
            Self::Mpi => dir.clutch_under(&MPIRUN.split(' ').collect::<Vec<_>>(), &format!("{train} --device cpu")),
        }
    }
}

/// The process id of each rank, by rank. A rank logs it as the last word of its `device:` line.
fn rank_pids(job: &Process) -> [u32; 2] {
    let mut pids = [None; 2];
    for _ in 0..2 {
        let line = job.wait_for_line("device: ");
        let rank = number_after(&line, "(rank ") as usize;
        let last_word = line.rsplit(' ').next().unwrap();
        pids[rank] = Some(last_word.trim_end_matches(')').parse().unwrap());
    }
    pids.map(|pid| pid.expect("each rank logs its process"))
}

fn is_running(pid: u32) -> bool {
    // A process that has ended but is not yet reaped has an empty command line.
    std::fs::read(format!("/proc/{pid}/cmdline")).is_ok_and(|command_line| !command_line.is_empty())
}

fn weights(model: &Model) -> Vec<f32> {
    model.graph().convs().flat_map(|(_, conv)| conv.weights.clone()).collect()
}

fn distance(first: &[f32], second: &[f32]) -> f32 {
    first.iter().zip(second).map(|(first, second)| (first - second).powi(2)).sum::<f32>().sqrt()
}

/// The distance between two runs' weights, as a fraction of how far training moved those of `reference_run`.
fn relative_distance(dir: &TestDir, reference_run: &str, other_run: &str) -> f32 {
    let weights_of = |run: &str| weights(&Model::read(&dir.path(run).join("model.onnx")).unwrap());
    let reference = weights_of(reference_run);
    distance(&reference, &weights_of(other_run)) / distance(&reference, &weights(&Model::bundled()))
}

#[track_caller]
fn assert_ranks_stayed_equal(log: &str) {
    assert_contains(log, "all 2 ranks hold equal weights");
    assert_lacks(log, "drifted");
}

#[test]
fn two_ranks_match_one_with_the_doubled_batch() {
    let dir = dir_with_training_set("steps = 10\nmine_every = 5");
    dir.write("doubled.toml", dir.read_text("recipe.toml").replace("batch = 4", "batch = 8"));
    dir.clutch("train set --backgrounds empty --recipe doubled.toml --out doubled --device cpu").expect_success();
    dir.clutch("train set --backgrounds empty --recipe recipe.toml --out single --device cpu").expect_success();
    // The batch size matters, or the comparison below would prove nothing.
    let single_batch = relative_distance(&dir, "doubled", "single");
    assert!(single_batch > 0.3, "{single_batch}");

    for launcher in Launcher::ALL {
        let run = launcher.run_folder();
        let output = launcher.train(&dir, "--backgrounds empty").expect_success();
        assert_ranks_stayed_equal(&output.stderr);
        assert_contains(&output.stderr, "mined 8");
        assert_eq!(output.stdout, format!("{run}/model.onnx\n"));
        let two_ranks = relative_distance(&dir, "doubled", run);
        assert!(two_ranks < 0.01, "{launcher:?}: {two_ranks}");
    }
}

#[test]
#[cfg_attr(not(has_netns), ignore = "needs network namespaces")]
fn ranks_in_two_network_namespaces_train_together() {
    const STEPS: u32 = 4;
    const MIN_MEGABYTES_PER_STEP: u32 = 6;
    let dir = dir_with_training_set(&format!("steps = {STEPS}"));
    let script = repository_path("tests/two_machines.sh");
    let launcher = ["unshare", "--map-root-user", "--net", "--mount", "bash", script.to_str().unwrap()];
    let log = dir.clutch_under(&launcher, &format!("{TRAIN} --out run --device cpu")).expect_success().stderr;
    assert_ranks_stayed_equal(&log);
    assert!(number_after(&log, "megabytes over the cable: ") >= f64::from(STEPS * MIN_MEGABYTES_PER_STEP), "{log}");
}

#[test]
#[cfg_attr(not(has_time), ignore = "slow; ./run test-slow has it")]
fn a_rank_that_dies_or_freezes_is_named_and_the_run_resumes_on_another_number() {
    let dir = dir_with_training_set("steps = 100000\ncheckpoint_every = 2");
    for (launcher, signal, rank, report) in [
        (Launcher::Clutch, "KILL", 1, "rank 1 has died"),
        (Launcher::Mpi, "KILL", 1, "rank 1 with PID"),
        (Launcher::Clutch, "STOP", 1, "rank 1 has made no progress"),
        (Launcher::Mpi, "STOP", 1, "rank 1 has made no progress"),
        (Launcher::Clutch, "STOP", 0, "rank 0 has made no progress"),
        (Launcher::Mpi, "STOP", 0, "rank 0 has made no progress"),
    ] {
        let job = launcher.train(&dir, "--stall-seconds 12").start();
        let pids = rank_pids(&job);
        job.wait_for_line("images/s");
        job.wait_for_line("images/s");
        send_signal(signal, pids[rank]);
        job.wait_for_line(report);
        assert!(!job.wait().success());
        assert!(!pids.into_iter().any(is_running), "{launcher:?} left a rank behind after {signal}");
    }
    for arguments in ["--out own --devices cpu,cpu,cpu", "--out mpi --device cpu"] {
        let job = dir.clutch(&format!("{TRAIN} {arguments}")).start();
        job.wait_for_line("resuming at step");
        job.wait_for_line("images/s");
        job.signal("TERM");
        job.wait_for_line("its checkpoint is written");
    }
}

/// No checkpoint falls due in a run of this recipe, so only SIGTERM writes one.
const RECIPE_WITHOUT_CHECKPOINTS: &str = "steps = 60\ncheckpoint_every = 1000\njudge_every = 20";

#[test]
fn sigterm_to_any_rank_saves_the_last_step() {
    let dir = dir_with_training_set(RECIPE_WITHOUT_CHECKPOINTS);
    for launcher in Launcher::ALL {
        let job = launcher.train(&dir, "--steps 100000").start();
        let pids = rank_pids(&job);
        job.wait_for_line("expected: ");
        send_signal("TERM", pids[1]);
        let last_step = number_after(&job.wait_for_line("images/s"), "step ");
        job.wait_for_line("its checkpoint is written");
        assert!(!job.wait().success());

        let resumed = dir.clutch(&format!("{TRAIN} --out {}", launcher.run_folder())).start();
        assert_eq!(number_after(&resumed.wait_for_line("resuming at step"), "resuming at step "), last_step);
    }
}

#[test]
fn a_single_run_that_resumes_after_sigterm_ends_as_if_nothing_had_happened() {
    let dir = dir_with_training_set(RECIPE_WITHOUT_CHECKPOINTS);
    let train = |run: &str| dir.clutch(&format!("{TRAIN} --out {run} --device cpu"));
    train("whole").expect_success();

    let job = train("parts").start();
    job.wait_for_line("expected: ");
    job.signal("TERM");
    job.wait_for_line("its checkpoint is written");
    assert!(!job.wait().success());
    let log = train("parts").expect_success().stderr;
    assert!(number_after(&log, "resuming at step ") < 60.0, "{log}");
    dir.assert_same_bytes("parts/model.onnx", "whole/model.onnx");
}

#[test]
fn a_disk_that_hangs_under_the_event_log_holds_up_no_step_and_one_under_a_photo_ends_the_job() {
    let dir = dir_with_training_set("steps = 100000\ncheckpoint_every = 2\njudge_every = 6");
    let job = dir.clutch(&format!("{TRAIN} --out run --devices cpu,cpu --patience 0 --stall-seconds 12")).start();
    job.wait_for_line("held out: ");
    job.wait_for_line("held out: ");

    dir.replace_with_fifo(&format!("run/events/{}", dir.list("run/events")[0]));
    job.drain_lines();
    for _ in 0..15 {
        job.wait_for_line("images/s");
    }

    dir.replace_with_fifo("set/images/3.jpg");
    job.wait_for_line("has made no progress");
    assert!(!job.wait().success());
}
