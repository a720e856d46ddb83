//! How the commands are presented: in groups by what the user wants to do, each with only the flags that it uses.
//!
//! The flags of [`Options`](crate::options::Options) are accepted before and after any command, so that a script may
//! pass the same ones to all. A command that has no use for one does not list it, and says so if it is given.

use std::any::TypeId;
use std::fmt::Write;

use clap::parser::ValueSource;
use clap::{Arg, ArgMatches, Command, ValueHint};
use clutch_platform::OutputPath;

/// Each group's heading and commands.
pub const GROUPS: [(&str, &[&str]); 6] = [
    ("Try it without a robot", &["demo", "detect", "replay", "sim"]),
    ("Set a robot up", &["init", "doctor", "calibrate", "map", "certify", "gait"]),
    ("Run a robot", &["run", "web", "send", "perceive", "control", "guard"]),
    ("Watch a running robot", &["status", "history", "view", "echo", "record"]),
    ("Teach it your own coop", &["label", "finetune", "model", "libtorch"]),
    ("Train and measure models", &["dataset", "synth", "train", "eval", "bench"]),
];

/// Whether a command, whose full name is such as `model export`, has a use for a shared flag, such as `model`.
fn uses(command: &Command, name: &str, flag: &str) -> bool {
    let flags: &[&str] = match name {
        "demo" | "detect" | "replay" | "sim" | "doctor" | "run" | "perceive" | "label" | "map" => {
            &["model", "engine", "threads", "instructions", "config"]
        }
        "eval" | "bench" => &["model", "engine", "threads", "instructions"],
        "finetune" => &["model", "engine", "threads", "config"],
        "train" => &["model", "engine", "threads"],
        "model average" => &["engine", "threads", "instructions"],
        "model inspect" | "model export" => &["model"],
        "init" | "gait" | "send" | "control" | "guard" | "status" | "view" | "echo" | "record" | "history" => {
            &["config"]
        }
        _ if name.starts_with("calibrate") || name.starts_with("web") => &["config"],
        _ => &[],
    };
    flag == "verbose" || flags.contains(&flag) || (flag == "overwrite" && command.get_arguments().any(is_output))
}

fn is_output(argument: &Arg) -> bool {
    argument.get_value_parser().type_id() == TypeId::of::<OutputPath>()
}

/// What becomes of a shared flag in a command that has no use for it.
#[derive(Clone, Copy, PartialEq)]
enum Unused {
    Hidden,
    Removed,
}

/// The program for parsing and for `--help`.
pub fn for_parsing(program: Command) -> Command {
    let template = template(&program);
    let flags = shared_flags(&program);
    program
        .mut_subcommands(|command| with_shared_flags(command, "", &flags, Unused::Hidden))
        .mut_args(|flag| {
            let is_hidden = long_name(&flag) != "verbose";
            flag.hide(is_hidden)
        })
        .help_template(template)
}

/// The program for man pages and completions. Completions would offer a flag that is only hidden.
pub fn for_manuals(program: Command) -> Command {
    let flags = shared_flags(&program);
    program
        .mut_subcommands(|command| with_shared_flags(command, "", &flags, Unused::Removed))
        .mut_args(|flag| flag.global(false))
}

/// Warns of each shared flag that was given to a command with no use for it.
pub fn warn_of_unused_flags(program: &Command, matches: &ArgMatches) {
    let subcommands = std::iter::successors(matches.subcommand(), |(_, matches)| matches.subcommand());
    let names: Vec<&str> = subcommands.map(|(name, _)| name).collect();
    let command = names.iter().fold(program, |parent, name| parent.find_subcommand(name).unwrap_or(parent));
    let name = names.join(" ");
    for flag in shared_flags(program) {
        let is_given = matches.value_source(flag.get_id().as_str()) == Some(ValueSource::CommandLine);
        if is_given && !uses(command, &name, long_name(&flag)) {
            tracing::warn!("--{} has no effect on `clutch {name}`", long_name(&flag));
        }
    }
}

fn shared_flags(program: &Command) -> Vec<Arg> {
    program.get_arguments().filter(|flag| flag.is_global_set()).cloned().collect()
}

fn long_name(flag: &Arg) -> &str {
    flag.get_long().unwrap_or_default()
}

/// Gives a command and those under it their own copies of the flags. clap merges a copy's value with the original's.
fn with_shared_flags(mut command: Command, parent: &str, flags: &[Arg], unused: Unused) -> Command {
    let name = format!("{parent} {}", command.get_name()).trim().to_owned();
    for flag in flags {
        let has_its_own = command.get_arguments().any(|own| own.get_id() == flag.get_id());
        let is_used = uses(&command, &name, long_name(flag));
        if has_its_own || (!is_used && unused == Unused::Removed) {
            continue;
        }
        let mut copy = flag.clone().global(false).hide(!is_used);
        if long_name(flag) == "engine" && matches!(name.as_str(), "train" | "finetune") {
            copy = copy.help("Another name for --device").hide_possible_values(true);
        }
        command = command.arg(copy);
    }
    command
        .mut_args(|argument| if is_output(&argument) { argument.value_hint(ValueHint::AnyPath) } else { argument })
        .mut_subcommands(|subcommand| with_shared_flags(subcommand, &name, flags, unused))
}

/// The layout of `clutch --help`. clap's own has only one list of commands.
fn template(program: &Command) -> String {
    let header = program.get_styles().get_header();
    let literal = program.get_styles().get_literal();
    let width = program.get_subcommands().map(|command| command.get_name().len()).max().unwrap_or(0);
    let mut text = String::from("{about-with-newline}\n{usage-heading} {usage}\n");
    for (heading, names) in GROUPS {
        writeln!(text, "\n{header}{heading}:{header:#}").expect("a string takes any text");
        for name in names {
            let about = program.find_subcommand(name).and_then(Command::get_about).cloned().unwrap_or_default();
            writeln!(text, "  {literal}{name:width$}{literal:#}  {about}").expect("a string takes any text");
        }
    }
    text + &format!("\n{header}Options:{header:#}\n{{options}}{{after-help}}")
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use clap::{CommandFactory, FromArgMatches};

    use super::*;
    use crate::Cli;
    use crate::engine::EngineChoice;

    #[test]
    fn each_command_is_in_exactly_one_group() {
        let program = Cli::command();
        let mut commands: Vec<&str> =
            program.get_subcommands().filter(|command| !command.is_hide_set()).map(Command::get_name).collect();
        let mut grouped: Vec<&str> = GROUPS.iter().flat_map(|(_, names)| *names).copied().collect();
        commands.sort_unstable();
        grouped.sort_unstable();
        assert_eq!(grouped, commands);
    }

    /// Adds the commands at and below `command` that have an argument which passes `filter`, each with that argument.
    fn find_arguments(command: &Command, name: &str, filter: fn(&Arg) -> bool, found: &mut BTreeSet<String>) {
        for argument in command.get_arguments().filter(|argument| filter(argument)) {
            let flag = argument.get_long().map(|long| format!(" --{long}")).unwrap_or_default();
            found.insert(format!("{name}{flag}").trim().into());
        }
        for subcommand in command.get_subcommands() {
            find_arguments(subcommand, &format!("{name} {}", subcommand.get_name()), filter, found);
        }
    }

    /// The end-to-end tests try the rule for writing files on each output of that list.
    #[test]
    fn every_path_on_the_command_line_is_listed_as_an_input_or_an_output() {
        let list: toml::Table = include_str!("../../tests/programs/paths.toml").parse().unwrap();
        let is_input = |argument: &Arg| argument.get_value_parser().type_id() == TypeId::of::<std::path::PathBuf>();
        let inputs = list["inputs"].as_array().unwrap().iter().map(|name| name.as_str().unwrap().into()).collect();
        let outputs = list["outputs"].as_table().unwrap().keys().cloned().collect();
        for (filter, listed) in [(is_input as fn(&Arg) -> bool, inputs), (is_output, outputs)] {
            let mut found = BTreeSet::new();
            find_arguments(&Cli::command(), "", filter, &mut found);
            assert_eq!(found, listed);
        }
    }

    #[test]
    fn shared_flags_may_stand_before_or_after_any_command() {
        let flags = "--model a.onnx --threads 3 --engine cpu --config robot.toml -v";
        for command in ["detect a.jpg", "send stop", "model inspect", "train set --out run", "finetune set --out a"] {
            for line in [format!("clutch {flags} {command}"), format!("clutch {command} {flags}")] {
                let matches = for_parsing(Cli::command()).try_get_matches_from(line.split(' ')).unwrap();
                let Cli { options, .. } = Cli::from_arg_matches(&matches).unwrap();
                assert_eq!(options.model, Some("a.onnx".into()), "{line}");
                assert_eq!(options.engine.threads, Some(3), "{line}");
                assert_eq!(options.engine.choice, EngineChoice::Cpu, "{line}");
                assert_eq!(options.config, Some("robot.toml".into()), "{line}");
                assert!(options.verbose, "{line}");
            }
        }
    }
}
