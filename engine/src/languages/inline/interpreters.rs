//! Finds the code in an interpreter's command line: after a flag, in a script, or on stdin.

use super::Language::{self, Awk, JavaScript, Perl, Php, Python, Ruby};
use super::eval::Evaluator;
use super::term::Term;
use crate::lower::{Args, Command, Context, FileOp, Taint, Value, program_name};
use crate::programs::{self, listed};
use crate::{EffectKind, Reach};

/// How an interpreter spells its flags. Each list is separated by spaces.
struct Flags {
    code: &'static str,
    valued: &'static str,
    /// Letters that take the rest of their word, and never the next one.
    attached: &'static str,
    /// With one of these, nothing is run.
    inert: &'static str,
}

fn flags(language: Language) -> Flags {
    let (code, valued, attached, inert) = match language {
        Python => ("c", "m W X", "", "V h version help"),
        JavaScript => {
            ("e p eval print", "r C require import loader env-file input-type", "", "v h c version help check test run")
        }
        Ruby => ("e", "r I C", "i F x W", "v h c version help"),
        Perl => ("e E", "I", "i M m F x C d V", "v h c V version help"),
        Php => ("r R B E", "d c f S t", "", "v h l m i S version help ini"),
        Awk => ("e source", "F v f i", "", "V version help"),
    };
    Flags { code, valued, attached, inert }
}

#[derive(Default)]
struct Invocation<'a> {
    code: Vec<Value>,
    /// The other flags, with their values.
    flags: Vec<(&'a str, Value)>,
    rest: &'a [Value],
}

impl<'a> Invocation<'a> {
    fn read(mut words: &'a [Value], language: Language) -> Invocation<'a> {
        let Flags { code, valued, attached, .. } = flags(language);
        let among = |list: &str, name| list.split(' ').any(|item| item == name);
        let mut found = Invocation::default();
        while let Some((word, after)) =
            words.split_first().filter(|(word, _)| word.text.starts_with('-') && *word != "-")
        {
            words = after;
            let (long, mut letters) = match word.text.strip_prefix("--") {
                // What follows is for the code on stdin.
                Some("") if language == Php => {
                    found.flags.insert(0, ("f", Value::new("-")));
                    break;
                }
                Some("") => break,
                Some(long) => (Some(long.split_once('=').unwrap_or((long, ""))), ""),
                // Node's `-pe` is one flag.
                None if word == "-pe" && language == JavaScript => (Some(("p", "")), ""),
                None => (None, word.text.get(1..).unwrap_or_default()),
            };
            let mut next = long;
            while let Some((name, tail)) = next.take().or_else(|| letters.split_at_checked(1)) {
                let takes_value = among(code, name) || among(valued, name);
                letters = if takes_value || among(attached, name) || long.is_some() { "" } else { tail };
                let following = if takes_value && tail.is_empty() { words.split_off_first().cloned() } else { None };
                let value = following.unwrap_or_else(|| word.with_text(if letters.is_empty() { tail } else { "" }));
                if among(code, name) {
                    found.code.push(value.clone());
                }
                found.flags.push((name, value));
            }
            if language == Python && (found.flag("c").is_some() || found.flag("m").is_some()) {
                break;
            }
        }
        Invocation { rest: words, ..found }
    }

    fn flag(&self, name: &str) -> Option<&Value> {
        self.flags.iter().rev().take(64).find(|(given, _)| *given == name).map(|(_, value)| value)
    }
}

/// Returns whether the program is one of these interpreters.
pub fn interpret(cx: &mut Context<'_>, command: &Command) -> bool {
    let verb = command.args.first().map_or("", Value::as_str);
    let language = match command.name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.') {
        "python" | "pythonw" | "py" | "pypy" | "ipython" => Python,
        "node" | "nodejs" | "tsx" | "ts-node" | "zx" => JavaScript,
        "bun" if listed("-e --eval -p --print -", verb) => JavaScript,
        "deno" => return deno(cx, command),
        "ruby" | "jruby" => Ruby,
        "perl" => Perl,
        "php" => Php,
        "awk" | "gawk" | "mawk" | "nawk" => Awk,
        "lua" | "luajit" | "rscript" | "osascript" | "tclsh" | "julia" | "groovy" | "expect" | "elixir" => {
            other_language(cx, command);
            return true;
        }
        _ => return false,
    };
    let mut invocation = Invocation::read(command.args, language);
    if language == Awk && invocation.code.is_empty() {
        let program = invocation.flag("f").cloned().map(|path| cx.read(&path));
        invocation.code.extend(program.or_else(|| invocation.rest.split_off_first().cloned()));
    }
    let inert = flags(language).inert.split(' ').any(|name| invocation.flag(name).is_some());
    if let Some(module) = invocation.flag("m").filter(|_| language == Python) {
        python_module(cx, module, invocation.rest, command.stdin);
    } else if !invocation.code.is_empty() {
        inline(cx, language, &invocation, command);
    } else if !inert {
        script(cx, language, &invocation, command);
    }
    true
}

fn inline(cx: &mut Context<'_>, language: Language, invocation: &Invocation, command: &Command) {
    let mut code = Value::join(&invocation.code, "\n");
    let mut input = command.stdin.cloned().unwrap_or_else(Value::unknown);
    let has = |name| invocation.flag(name).is_some();
    if language == Awk || (matches!(language, Perl | Ruby) && (has("n") || has("p"))) {
        let files = invocation.rest.iter().filter(|word| language != Awk || !word.text.contains('='));
        for file in files {
            input.taint |= cx.read(file).taint;
            if has("i") {
                cx.edit(file, code.as_str(), "");
            }
        }
        // The first field of a credential file holds the names.
        let names_only = code.text.contains("$1") && !["$0", "$2", "$NF"].iter().any(|field| code.text.contains(field));
        if names_only || has("i") {
            input.taint = input.taint.without(Taint::SECRET);
        }
        cx.print(Value::unknown().tainted(input.taint));
    } else if language == JavaScript && (has("p") || has("print")) && !code.text.contains([';', '\n']) {
        code.text = format!("console.log({})", code.text);
    }
    evaluate(cx, language, &code, input, invocation.rest);
}

fn evaluate(cx: &mut Context<'_>, language: Language, code: &Value, stdin: Value, arguments: &[Value]) {
    cx.nested(|cx| {
        let mut evaluator = Evaluator::new(cx, language);
        evaluator.stdin = stdin;
        evaluator.arguments = [Value::unknown()].iter().chain(arguments).cloned().map(Term::from).collect();
        evaluator.program(code);
    });
}

fn script(cx: &mut Context<'_>, language: Language, invocation: &Invocation, command: &Command) {
    let (path, arguments) = match invocation.flag("f") {
        Some(path) => (Some(path), invocation.rest),
        None => (invocation.rest.first(), invocation.rest.get(1..).unwrap_or_default()),
    };
    let Some(path) = path.filter(|path| *path != "-" && *path != "/dev/stdin") else {
        return match command.stdin {
            Some(code) => evaluate(cx, language, code, Value::unknown(), arguments),
            None if invocation.flags.iter().all(|(name, _)| listed("i u q a interactive", name)) => {
                cx.interactive(command.name)
            }
            None => {}
        };
    };
    // Only text that this call wrote is followed: a project's own programs are full of paths that are never taken.
    let code = cx.read(path);
    if code.text.chars().nth(1).is_some() {
        return evaluate(cx, language, &code, command.stdin.cloned().unwrap_or_else(Value::unknown), arguments);
    }
    cx.code(&code);
    if !programs::lower_known(cx, &Command { name: &program_name(path.as_str()), args: arguments, ..*command }) {
        cx.effect(EffectKind::CodeUnread, path.as_str(), Reach::Project);
    }
}

fn python_module(cx: &mut Context<'_>, module: &Value, arguments: &[Value], stdin: Option<&Value>) {
    let tool = match module.as_str() {
        "base64" => "base64",
        "json.tool" => "cat",
        "http.server" => {
            let folder =
                Args::parse(arguments, "-d --directory").value("-d --directory").unwrap_or_else(|| Value::new("."));
            let served = cx.read(&folder);
            cx.send(&Value::unknown(), &served);
            return;
        }
        name => {
            programs::lower_known(cx, &Command { name, args: arguments, stdin });
            return;
        }
    };
    cx.run(&[&[Value::new(tool)], arguments].concat(), stdin);
}

fn deno(cx: &mut Context<'_>, command: &Command) -> bool {
    let mut operands = command.args.iter().filter(|word| !word.text.starts_with('-') || *word == "-");
    match (operands.next().map(Value::as_str), operands.next()) {
        (Some("eval"), Some(code)) => super::run(cx, JavaScript, code),
        (Some("run"), Some(path)) if path == "-" => {
            command.stdin.iter().for_each(|code| super::run(cx, JavaScript, code))
        }
        (Some("run"), Some(url)) if url.text.starts_with("http") && url.text.contains("://") => {
            cx.request(url);
            cx.code(&Value::unknown().tainted(Taint::DOWNLOADED));
        }
        (Some("run"), Some(path)) => cx.file(FileOp::Use, path),
        _ => return false,
    }
    true
}

/// A language with no reader of its own. Its plain calls look enough like Ruby's to be read as those.
fn other_language(cx: &mut Context<'_>, command: &Command) {
    let inline = command.args.windows(2).filter(|pair| listed("-e -c", pair[0].as_str())).map(|pair| &pair[1]);
    let piped = command.stdin.filter(|_| command.args.iter().all(|word| word == "-"));
    for code in inline.chain(piped) {
        if listed("tclsh expect", command.name) {
            cx.code(code);
            let statements = code.text.split(['\n', ';', '[', ']']).filter_map(|line| line.trim().split_once(' '));
            for (_, words) in statements.filter(|(verb, _)| listed("exec spawn", verb)) {
                cx.shell(&code.with_text(words), Some(&Value::default()));
            }
            continue;
        }
        let calls = code
            .text
            .replace("do shell script", "system")
            .replace("os.execute", "system")
            .replace("io.popen", "system");
        super::run(cx, Ruby, &code.with_text(calls));
    }
}
