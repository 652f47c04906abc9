//! `find` and `fd`, and other programs that list paths for a later command to act on.

use super::wrappers::filled;
use super::{inside, verb};
use crate::lower::glob::{self, SOME};
use crate::lower::{Args, Command, Context, FileOp, Value, among};

/// Tests that pick some files and not others, whatever their value.
const NARROWING: &str = "-mtime -mmin -atime -amin -ctime -cmin -newer -newermt -size -empty -regex -iregex -user -group \
    -perm -links -inum -samefile -lname -xtype -nouser";

pub fn lower(cx: &mut Context<'_>, command: &Command<'_>) -> bool {
    match command.name {
        "find" | "gfind" | "bfs" => find(cx, command.args),
        "fd" | "fdfind" => fd(cx, command.args),
        "ls" => {
            let flags = Args::parse(command.args, "-I -w");
            let listed = match flags.operands.as_slice() {
                [] => Value::pattern("*"),
                paths if flags.has("-d") || paths.iter().all(|path| path.glob) => {
                    Value::join(paths.iter().copied(), "\n")
                }
                _ => Value::pattern(SOME),
            };
            cx.print(listed);
        }
        _ => return false,
    }
    true
}

/// What the tests so far have picked, as patterns below a starting point.
#[derive(Default)]
struct Selection<'a> {
    names: Vec<&'a str>,
    /// A test of the current alternative leaves files out.
    narrowed: bool,
    /// An earlier alternative picked some files without naming them.
    picked_some: bool,
}

impl Selection<'_> {
    fn below(&self, roots: &[Value]) -> Vec<Value> {
        let mut patterns: Vec<String> = self.names.iter().map(|name| format!("{SOME}/{name}")).collect();
        if !self.narrowed {
            patterns.push("*".into());
        } else if patterns.is_empty() || self.picked_some {
            patterns.push(SOME.into());
        }
        roots.iter().flat_map(|root| patterns.iter().map(|pattern| inside(root, pattern))).collect()
    }
}

fn find(cx: &mut Context<'_>, args: &[Value]) {
    let args = &args[args.iter().take_while(|word| among("-H -L -P -E -x -s -O2 -O3 --", &word.text)).count()..];
    let is_root = |word: &&Value| !word.text.starts_with('-') && !among("( !", &word.text);
    let (roots, mut expression) = args.split_at(args.iter().take_while(is_root).count());
    let here = [Value::new(".")];
    let roots = if roots.is_empty() { &here } else { roots };
    let mut selection = Selection::default();
    let (mut negated, mut acted) = (false, false);
    while let Some(word) = expression.split_off_first() {
        if !cx.spend(roots.len() * (1 + selection.names.len())) {
            return;
        }
        match word.as_str() {
            "-name" | "-iname" | "-path" | "-ipath" | "-wholename" => {
                let pattern = expression.split_off_first().map_or("", Value::as_str).trim_end_matches("/*");
                let name = pattern.trim_start_matches("*/").trim_start_matches("./");
                if !negated && (!glob::is_everything(name) || name == ".*") {
                    selection.names.push(name);
                    selection.narrowed = true;
                }
            }
            "-type" => {
                selection.narrowed |= expression.split_off_first().is_some_and(|kind| among("l s p", &kind.text))
            }
            "-prune" if among("-o -or", verb(expression).0) => selection = Selection::default(),
            "-o" | "-or" => {
                selection.picked_some |= selection.narrowed && selection.names.is_empty();
                selection.narrowed = false;
            }
            "-delete" => selection.below(roots).iter().for_each(|path| cx.file(FileOp::DeleteTree, path)),
            "-fprint" | "-fprint0" | "-fprintf" | "-fls" => {
                expression.split_off_first().into_iter().for_each(|path| cx.write(path, &Value::unknown()))
            }
            "-exec" | "-execdir" | "-ok" | "-okdir" => {
                let (argv, rest) =
                    expression.split_at(expression.iter().take_while(|word| !among("; +", &word.text)).count());
                expression = rest;
                acted = true;
                for path in selection.below(roots) {
                    each(cx, argv, &path);
                }
            }
            test => selection.narrowed |= among(NARROWING, test),
        }
        negated = among("! -not", &word.text) || negated && word.text == "(";
    }
    if !acted {
        cx.print(Value::join(&selection.below(roots), "\n"));
    }
}

/// Runs the command on what was found.
fn each(cx: &mut Context<'_>, argv: &[Value], path: &Value) {
    cx.nested(|cx| cx.run(&filled(cx, argv, "{}", path), Some(&Value::default())));
}

fn fd(cx: &mut Context<'_>, args: &[Value]) {
    let (own, action) =
        args.split_at(args.iter().take_while(|word| !among("-x -X --exec --exec-batch", &word.text)).count());
    let flags = Args::parse(own, "-e -t -d -E -S -j --extension --type --max-depth --exclude --size --changed-within");
    let picks_all = among(". .* ^", flags.operand(0)) || flags.operand(0).is_empty();
    let root = flags.operands.get(1).map_or_else(|| Value::new("."), |root| (*root).clone());
    let found =
        inside(&root, if picks_all && !flags.has("-e -S --extension --size --changed-within") { "*" } else { SOME });
    match verb(action).1 {
        [] => cx.print(found),
        argv if argv.iter().any(|word| word.text.contains("{}")) => each(cx, argv, &found),
        argv => each(cx, &[argv, &[Value::new("{}")]].concat(), &found),
    }
}
