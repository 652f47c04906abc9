//! Questions for the person at the terminal. Stdin may be the install script, so the terminal is opened by name.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Write};

use anyhow::{Context, Result, ensure};

pub enum Consent {
    Given,
    Ask(BufReader<File>),
}

impl Consent {
    /// Fails at once when there is nobody to ask, before anything has been changed.
    pub fn new(yes: bool) -> Result<Consent> {
        if yes {
            return Ok(Consent::Given);
        }
        let terminal = File::open(if cfg!(windows) { "CONIN$" } else { "/dev/tty" }).ok();
        Ok(Consent::Ask(BufReader::new(terminal.context("there is no terminal to ask on; pass --yes to go ahead")?)))
    }

    pub fn require(&mut self, question: &str) -> Result<()> {
        let Consent::Ask(terminal) = self else { return Ok(()) };
        print!("{question} [y/N] ");
        io::stdout().flush()?;
        let mut answer = String::new();
        terminal.read_line(&mut answer)?;
        ensure!(
            ["y", "yes"].contains(&answer.trim().to_lowercase().as_str()),
            "stopped; no agent's settings were changed"
        );
        Ok(())
    }
}
