//! The program `clutch`. It reads the command line and the configuration, and wires the other crates together.
//!
//! Results go to standard output and everything else to standard error. The exit status is 0 when done,
//! 1 after a failure, and 2 for a wrong call.

mod commands;
mod connection;
mod default_config;
mod heartbeat;
mod help;
mod lending;
mod libtorch;
mod options;
mod output;
mod power_off;
mod printer;
mod prompt;
mod recording;
mod ros2;
mod view_output;

use std::path::PathBuf;
use std::process::ExitCode;

use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};
use clutch_config::{self as config, engine, tested_button};
use clutch_platform::log;
use clutch_report::{frame_report, mission_status};
use commands::{
    bench, calibrate, certify, control, dataset, detect, doctor, echo, eval, gait, guard, history, init, label, manual,
    map, model, perceive, record, replay, send, sim, synth, train, view, web,
};
use options::Options;

/// Finds eggs and hens, locates the eggs, and steers a robot to them.
#[derive(Debug, Parser)]
#[command(version, max_term_width = 110, after_help = "`clutch COMMAND --help` lists a command's flags.")]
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
    /// Take a recording, a video or photos through the robot's pipeline
    Replay(replay::Arguments),
    /// Write a first configuration, from what is plugged in
    Init(init::Arguments),
    /// Check the machine and the robot, with a remedy for each fault
    Doctor(doctor::Arguments),
    /// Run the whole robot: a live camera, perception and the controller
    Run(perceive::RunArguments),
    /// Run only perception, and publish its eggs and hens on zenoh
    Perceive(perceive::Arguments),
    /// Run only the controller, on the eggs that perception publishes
    Control(control::Arguments),
    /// Switch the servos off whenever no controller has them
    Guard(guard::Arguments),
    /// Show a running robot's health
    Status(commands::status::Arguments),
    /// Tell a running robot to start, pause, go home or stop
    Send(send::Arguments),
    /// Serve the owner's page, with history, schedules and MQTT; or open it to a phone
    Web(web::Arguments),
    /// List past missions
    History(history::Arguments),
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
    /// Map the pen: explore it, or be driven through it, or read a recording
    Map(map::Arguments),
    /// Run a mission in a simulated coop, and say how it went
    Sim(sim::Arguments),
    /// Learn a gait in the simulator
    Gait(gait::Arguments),
    /// Render views of simulated coops, as a labelled set
    Synth(synth::Arguments),
    /// Train a network on labelled photos
    Train(train::TrainArguments),
    /// Adapt the model in use to your own coop
    Finetune(train::FinetuneArguments),
    /// Set up the library that training needs
    #[command(subcommand)]
    Libtorch(commands::libtorch::Command),
    /// Choose the frames that are worth labelling, and draft their labels
    Label(label::Arguments),
    /// Score a model on labelled photos
    Eval(eval::Arguments),
    /// Look into a labelled data set
    #[command(subcommand)]
    Dataset(dataset::Command),
    /// Choose, describe or export the model in use, or import a network
    #[command(subcommand)]
    Model(model::Command),
    /// Time a frame, from pixels in to eggs out
    Bench(bench::Arguments),
    /// Write the man pages and the shell completions
    #[command(hide = true)]
    Manual(manual::Arguments),
}

impl Command {
    /// The configuration's file if `--config` is not given.
    ///
    /// `label` and `finetune` have none. A recording carries its own camera, and a video is seldom from the robot's.
    fn default_config(&self) -> Option<PathBuf> {
        use Command::*;
        match self {
            Doctor(_) => default_config::for_checking(),
            Guard(arguments) if arguments.is_beside_controller() => None,
            Run(_) | Perceive(_) | Control(_) | Guard(_) | Calibrate(_) | Map(_) | Web(_) => {
                default_config::for_driving()
            }
            Status(_) | Send(_) | View(_) | Echo(_) | Record(_) | History(_) => default_config::installed(),
            _ => None,
        }
    }
}

/// ONNX Runtime sends telemetry over the internet, unless this variable is set when it is loaded.
#[allow(unsafe_code)]
fn disable_telemetry() {
    // SAFETY: `main` calls this first, so no other thread can be reading the environment.
    unsafe { std::env::set_var("ORT_DISABLE_TELEMETRY", "1") };
}

fn main() -> ExitCode {
    disable_telemetry();
    let mut program = help::for_parsing(Cli::command());
    let matches = program.get_matches_mut();
    let Cli { command, mut options } = Cli::from_arg_matches(&matches).unwrap_or_else(|error| error.exit());
    options.outputs = clutch_train_cli::outputs_of(&matches);
    log::start(options.verbose);
    help::warn_of_unused_flags(&program, &matches);
    options.config = options.config.or_else(|| command.default_config());
    if let Some(file) = &options.config {
        options.outputs.add_input(file);
    }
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
        Command::Libtorch(command) => commands::libtorch::run(&options, &command),
        Command::Manual(arguments) => manual::run(&options, help::for_manuals(Cli::command()), &arguments),
        Command::Run(arguments) => perceive::run_with_control(&options, &arguments),
        Command::Perceive(arguments) => perceive::perceive(&options, &arguments),
        Command::Calibrate(command) => calibrate::run(&options, &command),
        Command::Map(arguments) => map::run(&options, &arguments),
        Command::Control(arguments) => control::run(&options, &arguments),
        Command::View(arguments) => view::run(&options, &arguments),
        Command::Web(arguments) => web::run(&options, &arguments),
        Command::History(arguments) => history::run(&options, &arguments),
        Command::Echo(arguments) => echo::run(&options, &arguments),
        Command::Record(arguments) => record::run(&options, &arguments),
        Command::Certify(arguments) => certify::run(&options, &arguments),
        Command::Synth(arguments) => synth::run(&options, &arguments),
        Command::Train(_) => train::run(&options),
        Command::Finetune(_) => train::finetune(&options),
        Command::Label(arguments) => label::run(&options, &arguments),
        Command::Eval(arguments) => eval::run(&options, &arguments),
        Command::Dataset(command) => dataset::run(&options, &command),
        Command::Model(command) => model::run(&options, &command),
        Command::Bench(arguments) => bench::run(&options, &arguments),
    };
    match outcome {
        Ok(()) => ExitCode::SUCCESS,
        // The reader has all that it wants, as with `| head`.
        Err(error) if error.is::<output::BrokenPipe>() => ExitCode::SUCCESS,
        Err(error) => {
            tracing::error!("{error:#}");
            ExitCode::FAILURE
        }
    }
}
