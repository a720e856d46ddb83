//! The program `clutch`. It reads the command line and the configuration, and wires the other crates together.
//!
//! Results go to standard output and everything else to standard error. The exit status is 0 when done,
//! 1 after a failure, and 2 for a wrong call.

mod commands;
mod config;
mod connection;
mod engine;
mod folders;
mod health;
mod journal;
mod libtorch;
mod log;
mod options;
mod output;
mod printer;
mod report;
mod results;
mod shelf;
mod spotter;
mod status;
mod successor;
mod viewing;

use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};
use commands::{
    bench, calibrate, certify, control, dataset, detect, doctor, echo, eval, gait, guard, init, label, manual, model,
    perceive, record, replay, send, sim, synth, train, view,
};
use options::Options;

/// Finds eggs and hens, locates the eggs, and steers a robot to them.
#[derive(Debug, Parser)]
#[command(version, max_term_width = 110)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    options: Options,
}

#[derive(Debug, Subcommand)]
enum Command {
    /// Watch the robot collect two eggs in a simulated coop
    Demo(sim::DemoArguments),
    /// Find eggs and hens in photos and videos
    Detect(detect::Arguments),
    /// Take a recording, a video or photos through the robot's pipeline, and publish the results on zenoh
    Replay(replay::Arguments),
    /// Write a first configuration, from what is plugged in
    Init(init::Arguments),
    /// Check the machine and the robot's parts, with a remedy for each fault
    Doctor(doctor::Arguments),
    /// The robot: a live camera, perception and the controller
    Run(perceive::Arguments),
    /// Find eggs and hens with a live camera, and publish them on zenoh
    Perceive(perceive::Arguments),
    /// Collect the eggs that perception publishes; where no pen is described, steer for the nearest
    Control(control::Arguments),
    /// Switch the servos off whenever no controller has them
    Guard(guard::Arguments),
    /// Show a running robot's health
    Status(commands::status::Arguments),
    /// Tell a running robot to start, pause, go home or stop
    Send(send::Arguments),
    /// Watch a running robot in rerun
    View(view::Arguments),
    /// Print a running robot's messages
    Echo(echo::Arguments),
    /// Record a running robot, to replay it exactly
    Record(record::Arguments),
    /// Make the certificates that open a robot to a network
    Certify(certify::Arguments),
    /// Measure the camera, the servos or the arm; or print markers
    #[command(subcommand)]
    Calibrate(calibrate::Command),
    /// Run a mission in a simulated coop, and say how it went
    Sim(sim::Arguments),
    /// Learn a gait in the simulator
    Gait(gait::Arguments),
    /// Render views of simulated coops, as a labelled set
    Synth(synth::Arguments),
    /// Train a network on labelled photos
    #[command(disable_help_flag = true)]
    Train(train::Arguments),
    /// Adapt the model in use to your own coop
    #[command(disable_help_flag = true)]
    Finetune(train::Arguments),
    /// Set up the library that training needs
    #[command(subcommand)]
    Libtorch(commands::libtorch::Command),
    /// Choose the frames that are worth labelling, and pre-label them for LabelMe and CVAT
    Label(label::Arguments),
    /// Score a model on labelled photos
    Eval(eval::Arguments),
    /// Look into a labelled data set
    #[command(subcommand)]
    Dataset(dataset::Command),
    /// Choose, describe or export the model in use, or import a network as one
    #[command(subcommand)]
    Model(model::Command),
    /// Time a frame, from pixels in to eggs out
    Bench(bench::Arguments),
    /// Write the man pages and the shell completions
    #[command(hide = true)]
    Manual(manual::Arguments),
}

impl Command {
    /// Whether it concerns the robot that this machine is, and so reads the services' configuration.
    fn is_for_the_robot(&self) -> bool {
        use Command::*;
        matches!(self, Doctor(_) | Run(_) | Perceive(_) | Control(_) | Guard(_) | Calibrate(_))
            || matches!(self, Status(_) | Send(_) | View(_) | Echo(_) | Record(_))
    }
}

/// ONNX Runtime reports to its makers over the internet, unless this is set when it is loaded.
#[allow(unsafe_code)]
fn forbid_telemetry() {
    // SAFETY: `main` calls this first, so no other thread can be reading the environment.
    unsafe { std::env::set_var("ORT_DISABLE_TELEMETRY", "1") };
}

fn main() -> ExitCode {
    forbid_telemetry();
    let Cli { command, mut options } = Cli::parse();
    if options.config.is_none() && command.is_for_the_robot() {
        options.config = Some(folders::system_configuration()).filter(|file| file.exists());
    }
    log::start(options.verbose);
    let outcome = match command {
        Command::Demo(arguments) => sim::demo(&options, &arguments),
        Command::Sim(arguments) => sim::run(&options, &arguments),
        Command::Gait(arguments) => gait::run(&options, &arguments),
        Command::Send(arguments) => send::run(&options, &arguments),
        Command::Detect(arguments) => detect::run(&options, &arguments),
        Command::Replay(arguments) => replay::run(&options, &arguments),
        Command::Init(arguments) => init::run(&options, &arguments),
        Command::Doctor(arguments) => doctor::run(options, &arguments),
        Command::Guard(arguments) => guard::run(&options, &arguments),
        Command::Status(arguments) => commands::status::run(&options, &arguments),
        Command::Libtorch(command) => commands::libtorch::run(&command),
        Command::Manual(arguments) => manual::run(Cli::command(), &arguments),
        Command::Run(arguments) => perceive::run(&options, &arguments),
        Command::Perceive(arguments) => perceive::perceive(&options, &arguments),
        Command::Calibrate(command) => calibrate::run(&options, &command),
        Command::Control(arguments) => control::run(&options, &arguments),
        Command::View(arguments) => view::run(&options, &arguments),
        Command::Echo(arguments) => echo::run(&options, &arguments),
        Command::Record(arguments) => record::run(&options, &arguments),
        Command::Certify(arguments) => certify::run(&arguments),
        Command::Synth(arguments) => synth::run(&arguments),
        Command::Train(arguments) => train::run(&options, &arguments),
        Command::Finetune(arguments) => train::finetune(&options, &arguments),
        Command::Label(arguments) => label::run(&options, &arguments),
        Command::Eval(arguments) => eval::run(&options, &arguments),
        Command::Dataset(command) => dataset::run(&command),
        Command::Model(command) => model::run(&options, &command),
        Command::Bench(arguments) => bench::run(&options, &arguments),
    };
    match outcome {
        Ok(()) => ExitCode::SUCCESS,
        // The reader has all that it wants, as with `| head`.
        Err(error) if error.is::<output::ReaderLeft>() => ExitCode::SUCCESS,
        Err(error) => {
            tracing::error!("{error:#}");
            ExitCode::FAILURE
        }
    }
}
