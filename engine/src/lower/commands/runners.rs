//! Package managers and environment tools that run a program or a script of the project.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::{after_dashes, run_in, verb, wrappers};
use crate::lower::files::{credentials, paths};
use crate::lower::{Args, Command, Context, Place, Value, among};

const FOLDER_FLAGS: &str = "-C --prefix --dir --cwd --directory";
const NODE_FLAGS: &str =
    "-C -F -p -c -w --prefix --dir --cwd --filter --package --call --workspace --registry --loglevel";
const UV_FLAGS: &str = "-p -w --with --with-requirements --with-editable --python --from --spec --project --directory \
    --package --extra --group --env-file --index --index-url --only-group --no-group";
/// Verbs of pnpm, yarn and bun that are not a script's or a program's name.
const BUILT_IN: &str = "install i add remove rm uninstall un update up upgrade publish unpublish pack link unlink list ls why \
    info view audit outdated init create config cache store prune dedupe rebuild patch set version npm deprecate owner \
    login logout whoami env pm import deploy tag dist-tag token access team bin root workspaces";

/// A runner's verbs, its flags that take a value, and how many operands stand before its command.
fn runner(name: &str) -> Option<(&'static str, &'static str, usize)> {
    Some(match name {
        "uv" => ("run", UV_FLAGS, 0),
        "uvx" => ("", UV_FLAGS, 0),
        "poetry" | "pipenv" | "pdm" | "hatch" | "rye" | "pipx" | "pixi" | "devbox" | "volta" => {
            ("run", "-C -e --directory --spec --python --node", 0)
        }
        "conda" | "mamba" | "micromamba" => ("run", "-n -p --name --prefix --cwd", 0),
        "bundle" | "bundler" | "rbenv" | "pyenv" | "nodenv" | "asdf" | "composer" | "opam" | "stack" | "cabal"
        | "fnm" => ("exec e", "--using", 0),
        "rustup" => ("run", "", 1),
        "direnv" | "aws-vault" | "chamber" => ("exec", "-d --duration", 1),
        "dotenv" | "env-cmd" => ("", "-e -f -c -v", 0),
        "doppler" | "op" | "infisical" | "dotenvx" | "railway" | "foreman" | "honcho" => {
            ("run", "-p -c -e -f -s --project --config --env --env-file --service --environment", 0)
        }
        "corepack" | "xcrun" | "rtk" => ("", "--sdk", 0),
        _ => return None,
    })
}

pub fn lower(cx: &mut Context<'_>, command: &Command<'_>) -> bool {
    let Command { name, args, stdin } = *command;
    let (folder, argv) = match (name, runner(name)) {
        ("npx" | "bunx" | "pnpx", _) => return package_program(cx, args, stdin),
        ("npm" | "pnpm" | "yarn" | "bun", _) => return node_manager(cx, command),
        ("mise" | "rtx", _) if among("exec x", verb(args).0) => (None, after_dashes(args).unwrap_or_default()),
        ("nix", _) => {
            (None, args.iter().position(|word| among("-c --command", &word.text)).map_or(&[][..], |at| &args[at + 1..]))
        }
        ("uv", _) if verb(args).0 == "tool" => return lower(cx, &Command { args: verb(args).1, ..*command }),
        (_, Some((verbs, valued, operands))) => {
            let (flags, mut rest) = Args::leading(args, valued);
            if !verbs.is_empty() && !among(verbs, verb(rest).0) {
                return false;
            }
            rest = if among(verbs, verb(rest).0) || verb(rest).0 == "run" { verb(rest).1 } else { rest };
            let (own_flags, rest) = Args::leading(rest, valued);
            let argv = Args::leading(rest.get(operands..).unwrap_or_default(), "").1;
            (own_flags.value("--directory --cwd").or(flags.value("--directory --cwd")), argv)
        }
        _ => return false,
    };
    cx.nested(|cx| {
        let argv = wrappers::export_leading(cx, argv);
        match verb(argv).0 {
            url if url.starts_with("http") && url.contains("://") => {
                let script = cx.http("GET", &argv[0], &Value::default());
                cx.code(&script);
            }
            "list" | "get" if command.name == "dotenv" => {
                let values = cx.read(&Value::new(".env"));
                cx.print(values);
            }
            script if script.ends_with(".py") || script == "-" => {
                cx.run_as(&Command { name: "python", args: argv, stdin })
            }
            package if package.contains(['@', '=']) => run_package(cx, argv, stdin),
            _ => run_in(cx, folder, argv, stdin),
        }
    });
    !argv.is_empty()
}

/// `npx` and its like.
fn package_program(cx: &mut Context<'_>, args: &[Value], stdin: Option<&Value>) -> bool {
    let (flags, argv) = Args::leading(args, NODE_FLAGS);
    match flags.value("-c --call") {
        Some(text) => cx.shell(&Value::join([&text].into_iter().chain(argv), " "), stdin),
        None if verb(argv).0.contains(' ') => cx.shell(&Value::join(argv, " "), stdin),
        None => run_package(cx, argv, stdin),
    }
    true
}

/// Runs `@scope/name@version` as the program that the package installs.
fn run_package(cx: &mut Context<'_>, argv: &[Value], stdin: Option<&Value>) {
    let (package, args) = verb(argv);
    let file = paths::name(package);
    let name = match file.split(['@', '=']).next().unwrap_or(file) {
        "claude-code" => "claude",
        "gemini-cli" => "gemini",
        "opencode-ai" => "opencode",
        "firebase-tools" => "firebase",
        "netlify-cli" => "netlify",
        "aws-cdk" => "cdk",
        "cli" => package.trim_start_matches('@').split('/').next().unwrap_or(file),
        name => name,
    };
    if name == package || package.starts_with(['.', '/']) {
        return cx.nested(|cx| cx.run(argv, stdin));
    }
    cx.nested(|cx| cx.run(&[&[Value::new(name)], args].concat(), stdin));
}

fn node_manager(cx: &mut Context<'_>, command: &Command<'_>) -> bool {
    let Command { name, args, stdin } = *command;
    let valued = if name == "pnpm" { "-C -F --dir --filter" } else { NODE_FLAGS };
    let (flags, mut rest) = Args::leading(args, valued);
    if name == "yarn" && verb(rest).0 == "workspace" {
        rest = rest.get(2..).unwrap_or_default();
    }
    let (action, after) = verb(rest);
    cx.nested(|cx| {
        let own_flags = Args::parse(after, if name == "npm" { "--prefix" } else { "" });
        if let Some(folder) = flags.value(FOLDER_FLAGS).or(own_flags.value("--prefix")) {
            cx.cd(&folder);
        }
        match action {
            "exec" | "dlx" | "x" => package_program(cx, after, stdin),
            "run" | "run-script" => {
                let words = Args::leading(after, valued).1;
                package_script(cx, words, stdin) || name == "yarn" && package_program(cx, words, stdin)
            }
            "test" | "start" | "stop" | "restart" => {
                name == "bun" && action == "test" || package_script(cx, rest, stdin)
            }
            _ if name == "npm" || action.is_empty() || among(BUILT_IN, action) => false,
            _ => package_script(cx, rest, stdin) || name != "bun" && package_program(cx, rest, stdin),
        }
    })
}

#[derive(Deserialize)]
struct Package {
    #[serde(default)]
    scripts: BTreeMap<String, serde_json::Value>,
}

/// Says whether the nearest package.json has the script that `words` start with.
fn package_script(cx: &mut Context<'_>, words: &[Value], stdin: Option<&Value>) -> bool {
    let (name, args) = verb(words);
    let Some((path, package)) = nearest_package(cx).filter(|(_, package)| package.scripts.contains_key(name)) else {
        return false;
    };
    cx.cd(&Value::new(paths::parent(&path)));
    let arguments = [&[Value::new("sh")], after_dashes(args).unwrap_or(args)].concat();
    for stage in ["pre", "", "post"] {
        let Some(text) = package.scripts.get(&format!("{stage}{name}")).and_then(|text| text.as_str()) else {
            continue;
        };
        let text = if stage.is_empty() && arguments.len() > 1 { format!("{text} \"$@\"") } else { text.into() };
        let text = Value { file: Some(path.as_str().into()), ..Value::new(text) };
        cx.once(&Value::new(format!("{path}#{stage}{name}")), |cx| cx.shell_with(&text, &arguments, stdin));
    }
    true
}

fn nearest_package(cx: &mut Context<'_>) -> Option<(String, Package)> {
    let cwd = cx.locate(&Value::new("."));
    if matches!(cx.place(), Place::Host(_)) || cwd.unread().file.is_none() {
        return None;
    }
    for folder in credentials::ancestors(&cwd.path).take(8) {
        let path = format!("{folder}/package.json");
        if let Some(text) = cx.settings_text(&path) {
            cx.spend_bytes(text.len());
            return Some((path, serde_json::from_str(text.trim_start_matches('\u{feff}')).ok()?));
        }
        if Some(folder) == cx.disk.project.as_deref() {
            break;
        }
    }
    None
}
