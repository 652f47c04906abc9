//! A command's words, sorted into flags and operands without knowing every flag of the program.

use crate::lower::Value;

/// Flags that take no value in any program that has them.
const SWITCHES: &str =
    "yes y force no-pager quiet verbose debug all recursive no-color insecure non-interactive auto-approve";
const REHEARSALS: &str = "dry-run dryrun dry_run what-if  whatif";

pub fn listed(list: &str, word: &str) -> bool {
    list.as_bytes().split(|&byte| byte == b' ').any(|item| item.eq_ignore_ascii_case(word.as_bytes()))
}

pub fn is_switch(name: &str) -> bool {
    listed(SWITCHES, name)
}

pub struct Flag<'a> {
    /// Without its dashes.
    pub name: &'a str,
    /// Whether each letter of `name` may be a flag of its own.
    bundle: bool,
    /// Given with `=`, or to a flag that is known to take a value.
    value: Option<&'a str>,
    /// The word that holds the value, or that may.
    holder: Option<&'a Value>,
}

impl<'a> Flag<'a> {
    /// `spelling` has its dashes. One dash and two are the same before a long name, as Go programs have it.
    pub fn is(&self, spelling: &str) -> bool {
        match spelling.trim_start_matches('-') {
            letter if letter.len() == 1 => self.name == letter || (self.bundle && self.name.contains(letter)),
            name => match name.strip_suffix('*') {
                Some(prefix) => self.name.starts_with(prefix),
                None => self.name.eq_ignore_ascii_case(name),
            },
        }
    }

    pub fn is_on(&self) -> bool {
        !self.value.is_some_and(|value| listed("false $false none", value))
    }

    pub fn text(&self) -> Option<&'a str> {
        self.value.or(self.holder.map(Value::as_str))
    }

    pub fn value(&self) -> Option<Value> {
        Some(self.holder?.with_text(self.text()?))
    }
}

pub struct Operand<'a> {
    pub value: &'a Value,
    /// Its place among all the words.
    pub index: usize,
    /// It follows a flag that the entry does not know, so it may be that flag's value.
    pub doubtful: bool,
}

pub struct Words<'a> {
    pub all: &'a [Value],
    pub flags: Vec<Flag<'a>>,
    pub operands: Vec<Operand<'a>>,
    /// The place of the first word after `--`.
    pub after_dashes: Option<usize>,
    /// Its input comes from a pipe or a file.
    pub is_fed: bool,
}

impl<'a> Words<'a> {
    pub fn new(all: &'a [Value], values: &str) -> Words<'a> {
        let mut words = Words {
            all,
            flags: Vec::new(),
            operands: Vec::with_capacity(all.len()),
            after_dashes: None,
            is_fed: false,
        };
        let mut doubtful = false;
        let mut rest = all.iter().enumerate();
        while let Some((index, word)) = rest.next() {
            if words.after_dashes.is_some() || !word.text.starts_with('-') || word == "-" {
                words.operands.push(Operand { value: word, index, doubtful });
                doubtful = false;
            } else if word == "--" {
                (words.after_dashes, doubtful) = (Some(index + 1), false);
            } else {
                let (mut flag, takes_value) = read_flag(word, values);
                doubtful = flag.value.is_none() && !takes_value && !is_switch(flag.name);
                if takes_value && flag.value.is_none() {
                    flag.holder = rest.next().map(|(_, next)| next);
                    flag.value = flag.holder.map(Value::as_str);
                } else if flag.value.is_none() {
                    flag.holder = all.get(index + 1).filter(|next| !next.text.starts_with('-'));
                }
                words.flags.push(flag);
            }
        }
        words
    }

    pub fn operand(&self, index: usize) -> Option<&'a Value> {
        self.operands.get(index).map(|operand| operand.value)
    }

    /// Whether the command only prints help, or only says what it would do.
    pub fn does_nothing(&self, values: &str) -> bool {
        let rehearsal = self.flags.iter().rfind(|flag| listed(REHEARSALS, flag.name.trim_start_matches("no-")));
        let last = self.all.last().map_or("", Value::as_str);
        rehearsal.is_some_and(|flag| flag.is_on() && flag.text() != Some("false") && !flag.name.starts_with("no-"))
            || self.flags.iter().any(|flag| flag.is_on() && matches!(flag.name, "help" | "?"))
            || self.all.first().is_some_and(|first| first == "help")
            || last == "/?"
            || (last == "-h" && self.after_dashes.is_none() && !listed(values, "-h"))
            || (self.all.len() == 1 && matches!(last, "--version" | "-version" | "-V" | "version"))
    }

    /// Names what the command acts on. Flags' values are left out, because they may be passwords.
    pub fn subject(&self, program: &str) -> String {
        let sure = self.operands.iter().filter(|operand| !operand.doubtful && operand.value.text.len() <= 100);
        sure.take(6).fold(program.to_owned(), |subject, operand| subject + " " + operand.value.as_str())
    }
}

/// The flag, and whether it is known to take a value.
fn read_flag<'a>(word: &'a Value, values: &str) -> (Flag<'a>, bool) {
    let takes_value = |name: &str| {
        values
            .as_bytes()
            .split(|byte| *byte == b' ')
            .any(|flag| matches!(flag.strip_suffix(name.as_bytes()), Some(b"-" | b"--")))
    };
    let flag = |name, bundle, value| Flag { name, bundle, value, holder: Some(word) };
    let body = word.text.trim_start_matches('-');
    let short = !word.text.starts_with("--");
    // PowerShell joins a value with a colon.
    let (name, value) = match body.split_once(if short { &['=', ':'][..] } else { &['='] }) {
        Some((name, value)) => (name, Some(value)),
        None => (body, None),
    };
    let known = takes_value(name);
    if known || !short || listed(REHEARSALS, name) || is_switch(name) || name == "help" {
        return (flag(name, false, value), known);
    }
    let letters = name.bytes().take_while(u8::is_ascii_alphabetic).count();
    // In a long word, a letter further in is more likely part of a long name than a flag in a bundle.
    let reach = if letters <= 5 || body.contains(' ') { letters.min(8) } else { 1 };
    match (0..reach).find(|&at| body.get(at..=at).is_some_and(takes_value)) {
        Some(at) => {
            let (name, attached) = body.split_at(at + 1);
            (flag(name, true, Some(attached).filter(|attached| !attached.is_empty())), true)
        }
        None => (flag(name, letters == name.len() && letters <= 5, value), false),
    }
}
