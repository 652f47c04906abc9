//! The shell's own commands.

use crate::bash::{self, unescape};
use crate::lower::{Args, Command, Context, Taint, Value};

impl Context<'_> {
    /// Says whether the command was one.
    pub(in crate::lower) fn builtin(&mut self, command: &Command<'_>) -> bool {
        let Command { name, args, stdin } = *command;
        match name {
            "echo" => self.echo(args),
            "printf" => self.printf(args),
            "pwd" => self.print(Value::pattern(format!("{}\n", self.shell.cwd))),
            "cd" | "pushd" | "popd" => self.change_folder(name, args),
            "export" | "declare" | "typeset" | "local" | "readonly" => self.declare(name, args),
            "unset" => args.iter().for_each(|name| self.set_items(&name.text, Vec::new())),
            "set" if args.is_empty() => self.print_environment(),
            "set" => {
                let (flags, rest) = Args::leading(args, "-o");
                if flags.dashes.is_some() || rest.first().is_some_and(|first| !first.text.starts_with('+')) {
                    self.set_items("@", rest.to_vec());
                }
            }
            "shift" => {
                let is_sure = self.has_sure_arguments() && args.iter().all(|count| count.text.parse::<u8>().is_ok());
                let count = args.first().and_then(|count| count.text.parse().ok()).unwrap_or(1);
                if let Some(items) = self
                    .items("@")
                    .filter(|items| self.spend_bytes(items.iter().map(|item| item.text.len() + 64).sum()))
                {
                    self.set_items("@", items.iter().skip(count).cloned().collect());
                    self.settle("@", is_sure.then(String::new));
                }
            }
            "read" | "mapfile" | "readarray" => self.read_variables(command),
            "eval" => match Args::leading(args, "").1 {
                [text] => self.eval(text, stdin),
                words => self.eval(&Value::join(words, " "), stdin),
            },
            "source" | "." => self.source(command),
            "trap" => {
                if let [text, _, ..] = Args::leading(args, "").1 {
                    self.pending.traps.push((text.clone(), self.span));
                }
            }
            "hash" => {
                let flags = Args::parse(args, "-p");
                flags
                    .value("-p")
                    .into_iter()
                    .for_each(|path| self.set_items(&format!("alias {}", flags.operand(0)), vec![path]));
            }
            "alias" => {
                for (word, (name, text)) in args.iter().filter_map(|word| Some((word, word.text.split_once('=')?))) {
                    self.set_items(&format!("alias {name}"), vec![word.with_text(text)]);
                }
            }
            "return" | "break" | "continue" => self.pending.doubts.may_have_left = true,
            "let" | "getopts" => self.unsettle(),
            ":" | "true" | "false" | "test" | "[" | "exit" | "wait" | "shopt" | "umask" | "sleep" => {}
            _ => return false,
        }
        self.printed = true;
        true
    }

    pub(in crate::lower) fn print_environment(&mut self) {
        self.last_secret = "the environment".into();
        let loaded = if self.shell.has_secrets { Taint::SECRET } else { Taint::NONE };
        self.print(Value::unknown().tainted(Taint::ENVIRONMENT | loaded));
    }

    fn echo(&mut self, args: &[Value]) {
        let is_flag = |word: &&Value| {
            word.text
                .strip_prefix('-')
                .is_some_and(|letters| !letters.is_empty() && letters.bytes().all(|letter| b"neE".contains(&letter)))
        };
        let (flags, words) = args.split_at(args.iter().take_while(is_flag).count());
        let mut output = Value::join(words, " ");
        if flags.iter().any(|flag| flag.text.contains('e')) {
            output = decoded(output, true);
        }
        if !flags.iter().any(|flag| flag.text.contains('n')) {
            output.text.push('\n');
        }
        if let [only] = words {
            (output.span, output.file) = (only.span, only.file.clone());
        }
        self.print(output);
    }

    fn printf(&mut self, args: &[Value]) {
        let (flags, rest) = Args::leading(args, "-v");
        let Some((format, mut values)) = rest.split_first() else { return };
        let span = rest.last().and_then(|last| last.span).filter(|_| rest.len() <= 2);
        let format = decoded(format.clone(), false);
        let mut output = format.with_text("");
        while self.spend_bytes(format.text.len()) {
            let unused = values.len();
            let mut text = format.as_str();
            while let Some((plain, directive)) = text.split_once('%') {
                output.text.push_str(plain);
                let mut letters = directive
                    .trim_start_matches(|letter: char| letter.is_ascii_digit() || "-+ #.*".contains(letter))
                    .chars();
                match letters.next() {
                    Some('%') => output.text.push('%'),
                    Some('b') => output.push(&decoded(values.split_off_first().cloned().unwrap_or_default(), true)),
                    _ => output.push(values.split_off_first().unwrap_or(&Value::default())),
                }
                text = letters.as_str();
            }
            output.text.push_str(text);
            if values.is_empty() || values.len() == unused {
                break;
            }
        }
        match flags.value("-v") {
            Some(name) => self.set_items(&name.text, vec![output]),
            None => self.print(Value { span, ..output }),
        }
    }

    fn change_folder(&mut self, name: &str, args: &[Value]) {
        let here = self.var("PWD");
        let mut stack = self.items("DIRSTACK").as_deref().cloned().unwrap_or_default();
        self.spend(stack.len());
        let folder = match (name, Args::leading(args, "").1.first()) {
            ("popd", _) => stack.pop().unwrap_or_else(Value::unknown),
            (_, None) => self.var("HOME"),
            (_, Some(folder)) if folder.text == "-" => self.var("OLDPWD"),
            (_, Some(folder)) => folder.clone(),
        };
        if name == "pushd" {
            stack.push(here.clone());
        }
        if name != "cd" {
            self.set_items("DIRSTACK", stack);
        }
        self.set_items("OLDPWD", vec![here]);
        self.cd(&folder);
    }

    fn declare(&mut self, builtin: &str, args: &[Value]) {
        let flags = Args::parse(args, "");
        if flags.operands.is_empty() {
            self.print_environment();
        }
        for word in &flags.operands {
            let name = word.text.split('=').next().unwrap_or_default();
            if flags.has("-p") {
                self.print(Value::unknown().tainted(self.var(name).taint));
            }
            self.shell.has_secrets |= !bash::is_name(name) && word.taint.has(Taint::SECRET);
            match word.text.split_once('=') {
                Some((_, other)) if flags.has("-n") => self.set_items(name, vec![self.var(other)]),
                Some((_, text)) if self.assigned(name).is_some_and(|old| old == text) => {}
                Some((_, text)) if bash::is_name(name) => self.set_items(name, vec![word.with_text(text)]),
                None if builtin == "local" && self.shell.get(name).is_none() => self.hide(name),
                None if !bash::is_name(name) => self.unsettle(),
                _ => {}
            }
            if builtin == "export" || flags.has("-x") {
                self.export(name);
            }
        }
    }

    fn read_variables(&mut self, command: &Command<'_>) {
        let is_read = command.name == "read";
        let flags = Args::parse(command.args, if is_read { "-a -d -i -n -N -p -t -u" } else { "-d -n -O -s -u -C -c" });
        let descriptor = flags.value("-u").map(|descriptor| self.var(&format!("&{}", descriptor.text)));
        let unknown = Value::unknown();
        let input = descriptor.as_ref().or(command.stdin).unwrap_or(&unknown);
        if !self.spend_bytes(input.text.len() * 4) {
            return;
        }
        if !is_read {
            let name = flags.operands.first().map_or("MAPFILE", |name| name.as_str());
            return self.set_items(name, input.text.lines().map(|line| input.with_text(line)).collect());
        }
        let mut line = input.text.lines().next().unwrap_or_default().trim();
        if let Some(name) = flags.value("-a") {
            return self.set_items(&name.text, line.split_whitespace().map(|word| input.with_text(word)).collect());
        }
        let default_name = Value::new("REPLY");
        let names = if flags.operands.is_empty() { vec![&default_name] } else { flags.operands };
        for (index, name) in names.iter().enumerate() {
            let (word, rest) = line.split_once(' ').filter(|_| index + 1 < names.len()).unwrap_or((line, "…"));
            self.set_items(&name.text, vec![input.with_text(word)]);
            line = rest.trim_start();
        }
    }

    fn source(&mut self, command: &Command<'_>) {
        let Some((path, args)) = command.args.split_first() else { return };
        let Some(text) = self.script_or_input(path, command) else { return self.unsettle() };
        let outer = self.put("BASH_SOURCE", None);
        self.set_items("BASH_SOURCE", vec![path.clone()]);
        if !args.is_empty() {
            self.set_items("@", args.to_vec());
        }
        self.once(path, |cx| cx.eval(&text, command.stdin));
        self.put("BASH_SOURCE", outer);
    }
}

/// Applies backslash escapes. Text spelled mostly in character codes was hidden on purpose.
fn decoded(mut value: Value, like_echo: bool) -> Value {
    if value.text.contains('\\') {
        let plain = unescape(&value.text, like_echo);
        if plain.len() >= 4 && plain.len() * 3 <= value.text.len() {
            value.taint |= Taint::DECODED;
        }
        value.text = plain;
    }
    value
}
