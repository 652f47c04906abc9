//! An agent's own program, started to answer a question, and never waited for without end.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};

pub struct Conversation {
    program: Child,
    lines: Receiver<String>,
    deadline: Instant,
}

impl Conversation {
    pub fn start(command: &mut Command, patience: Duration) -> Result<Conversation> {
        let mut program = command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn()?;
        let output = BufReader::new(program.stdout.take().context("it has no output")?);
        let (sender, lines) = mpsc::channel();
        std::thread::spawn(move || output.lines().map_while(Result::ok).try_for_each(|line| sender.send(line)));
        Ok(Conversation { program, lines, deadline: Instant::now() + patience })
    }

    pub fn say(&mut self, line: &str) -> Result<()> {
        writeln!(self.program.stdin.as_mut().context("it has no input")?, "{line}").context("it ended at once")
    }
}

/// The lines that it prints, until it ends or the time is up.
impl Iterator for Conversation {
    type Item = String;

    fn next(&mut self) -> Option<String> {
        self.lines.recv_timeout(self.deadline.checked_duration_since(Instant::now())?).ok()
    }
}

/// Closing its input ends it. A kill is the last resort, since that leaves an npm launcher's own child behind.
impl Drop for Conversation {
    fn drop(&mut self) {
        self.program.stdin = None;
        self.deadline = Instant::now() + Duration::from_secs(2);
        self.for_each(drop);
        self.program.kill().and_then(|()| self.program.wait()).ok();
    }
}
