//! `clutch manual`: the man pages and the shell completions, for whoever builds a package.

use std::path::PathBuf;

use anyhow::{Context, Result};
use clap_complete::Shell;

use crate::output;

const COMPLETIONS: [(Shell, &str); 3] = [
    (Shell::Bash, "bash-completion/completions/clutch"),
    (Shell::Zsh, "zsh/vendor-completions/_clutch"),
    (Shell::Fish, "fish/vendor_completions.d/clutch.fish"),
];

#[derive(Debug, clap::Args)]
pub struct Arguments {
    /// What will be /usr/share
    #[arg(value_name = "DIR")]
    share: PathBuf,
}

pub fn run(mut program: clap::Command, Arguments { share }: &Arguments) -> Result<()> {
    for (shell, path) in COMPLETIONS {
        let mut script = Vec::new();
        clap_complete::generate(shell, &mut program.clone(), "clutch", &mut script);
        output::file(&share.join(path), &script)?;
    }
    // The trainer knows its own flags, and writes its own pages.
    for name in ["train", "finetune"] {
        program = program.mut_subcommand(name, |command| command.hide(true));
    }
    let pages = share.join("man/man1");
    std::fs::create_dir_all(&pages)
        .and_then(|()| clap_mangen::generate_to(program, &pages))
        .with_context(|| format!("cannot write into {}; check its permissions", pages.display()))
}
