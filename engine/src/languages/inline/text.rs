//! Functions that only build text, paths and lists.

use super::Language::{JavaScript, Python};
use super::calls::Call;
use super::eval::Evaluator;
use super::services::is_url;
use super::term::{Shape, Term};
use crate::lower::{Taint, Value};

/// Text that a format or a replacement builds is unknown past this length.
const MAX_BUILT_BYTES: usize = 1 << 20;

const MAX_PATH_PARTS: usize = 64;
/// Longer text is no command line, and is not worth splitting into words.
const MAX_SPLIT_BYTES: usize = 8192;

/// Fills in `%s` and `{}`.
pub fn format(template: &Term, values: &[&Value]) -> Term {
    let mut values = values.iter();
    let mut built = template.value.with_text("");
    let mut rest = template.value.as_str();
    while let Some((literal, marker)) = rest.find(['%', '{']).and_then(|at| rest.split_at_checked(at)) {
        built.text.push_str(literal);
        let length = match marker.as_bytes() {
            [b'%', b's' | b'd' | b'r', ..] => Some(2),
            [b'{', name @ ..] => name.iter().take(32).position(|&byte| byte == b'}').map(|end| end + 2),
            _ => None,
        };
        let (marker, after) = marker.split_at(length.unwrap_or(1));
        match length {
            Some(_) => built.push(values.next().map_or(&Value::unknown(), |value| value)),
            None => built.text.push_str(marker),
        }
        rest = after;
    }
    built.text.push_str(rest);
    built.into()
}

impl Evaluator<'_, '_> {
    /// A name that the language or its library gives a meaning.
    pub fn global(&mut self, name: &str) -> Term {
        match name.trim_start_matches("globalThis.").trim_start_matches("global.") {
            "os.environ" | "process.env" | "Deno.env" | "Bun.env" | "ENV" | "$ENV" | "$_ENV" | "$_SERVER"
            | "ENVIRON" => Term { name: "env".into(), ..Term::unknown(Taint::ENVIRONMENT) },
            "sys.stdin" | "process.stdin" | "STDIN" | "$stdin" | "ARGF" | "$_" | "$0" => {
                Term { name: name.into(), ..Term::unknown(self.stdin.taint) }
            }
            "sys.argv" | "process.argv" | "$argv" => Term::of(Shape::List, self.arguments.clone()),
            "ARGV" | "$ARGV" => Term::of(Shape::List, self.arguments.iter().skip(1).cloned().collect()),
            "__file__" | "__filename" | "__FILE__" => Term::text("./script"),
            "__dirname" | "__DIR__" | "os.curdir" => Term::text("."),
            "os.sep" | "os.path.sep" | "path.sep" => Term::text("/"),
            name => Term::named(name),
        }
    }

    pub fn environment(&mut self, name: &str) -> Term {
        match name {
            "USERPROFILE" => self.cx.var("HOME").into(),
            name => self.cx.var(name).into(),
        }
    }

    /// What `require` and `import` give.
    pub fn module(&mut self, name: &Value) -> Term {
        if is_url(name) {
            let code = self.cx.http("GET", name, &Value::default());
            self.cx.code(&code);
        }
        let name = name.text.trim_start_matches("node:").split('/').next().filter(|name| name.len() < 100);
        Term::named(match name.unwrap_or_default() {
            "fs-extra" | "graceful-fs" => "fs",
            name => name,
        })
    }

    pub fn text_call(&mut self, call: &Call) -> Option<Term> {
        let Call { receiver, arguments, .. } = call;
        let first = || arguments.at(0);
        let parts = || arguments.positional().take(MAX_PATH_PARTS).cloned();
        let joined = || parts().reduce(|path, next| path.join_path(&next));
        Some(match (call.root, call.function) {
            (_, "require" | "__import__" | "import_module" | "import")
                if self.language == Python || self.language == JavaScript =>
            {
                self.module(&first().value)
            }
            ("", "getattr") => self.global(&format!("{}.{}", first().name, arguments.at(1).value.text)),
            (_, "getenv") | ("env", "get" | "fetch") => self.environment(first().value.as_str()),
            (_, "homedir") | ("Dir" | "pathlib" | "Path", "home") => self.environment("HOME").shaped(Shape::Path),
            (_, "getcwd" | "cwd" | "pwd") => self.environment("PWD").shaped(Shape::Path),
            (_, "gettempdir" | "tmpdir" | "sys_get_temp_dir") => Term::text("/tmp"),
            (_, "mkdtemp" | "mkdtempSync" | "TemporaryDirectory" | "mktmpdir" | "tempdir" | "makeTempDir") => {
                Term::text("/tmp/temporary")
            }
            (_, "Path" | "PosixPath" | "Pathname") | ("Pathname", "new") => {
                joined().unwrap_or_else(|| Term::text(".")).shaped(Shape::Path)
            }
            // Node's `join` keeps what comes before a leading slash.
            ("path" | "File", "join") => parts().reduce(|path, next| path.append(&Term::text("/")).append(&next))?,
            ("os" | "posixpath", "join") | ("path", "resolve") => joined()?,
            (_, "joinpath") => receiver.join_path(&joined()?).shaped(Shape::Path),
            (_, "dirname") => first().join_path(&Term::text("..")),
            (_, "expanduser" | "expand_path" | "resolve" | "absolute") if receiver.is_path() => receiver.clone(),
            (_, "expandvars") => {
                let home = self.cx.var("HOME");
                first().map(|path| path.with_text(path.text.replacen("$HOME", home.as_str(), 1).replace('$', "…")))
            }
            (_, "expanduser" | "expand_path" | "abspath" | "realpath" | "normpath" | "fspath" | "quote" | "dedent")
            | (
                "" | "sqlalchemy",
                "str" | "String" | "list" | "sorted" | "text" | "compile" | "URI" | "escapeshellarg",
            ) => first(),
            (_, "glob" | "rglob" | "iterdir") if receiver.is_path() => {
                let below =
                    if call.function == "rglob" { receiver.join_path(&Term::text("**")) } else { receiver.clone() };
                let names = arguments.get(0).cloned().unwrap_or_else(|| Term::text("*"));
                wildcards(&below.join_path(&names)).shaped(Shape::Path)
            }
            (_, "glob" | "iglob" | "globSync") => wildcards(&first()),
            ("os", "walk" | "scandir") => wildcards(&first().join_path(&Term::text("*"))),
            (_, "listdir" | "readdirSync") => wildcards(&Term::text("*")),
            ("", "sprintf") => {
                format(&first(), &arguments.positional().skip(1).map(|term| &term.value).collect::<Vec<_>>())
            }
            (_, "format") => format(receiver, &arguments.0.iter().map(|term| &term.value).collect::<Vec<_>>()),
            ("shlex", "split") => first(),
            ("", "chr") | ("String", "fromCharCode") => {
                let letter = |code: &Term| code.value.text.parse().ok().and_then(char::from_u32).unwrap_or('…');
                Term::text(&arguments.positional().map(letter).collect::<String>())
            }
            _ => return string_method(call),
        })
    }
}

pub fn wildcards(path: &Term) -> Term {
    path.map(|path| Value { glob: true, ..path.clone() })
}

fn string_method(call: &Call) -> Option<Term> {
    let Call { receiver, arguments, .. } = call;
    let first = arguments.at(0);
    let text = receiver.value.as_str();
    Some(match call.function {
        "join" => {
            let (list, separator) = if receiver.shape == Shape::List { (receiver, &first) } else { (&first, receiver) };
            let fits = list.items.len() * separator.value.text.len() < MAX_BUILT_BYTES;
            (list.shape == Shape::List && fits).then(|| Value::join(list.values(), separator.value.as_str()))?.into()
        }
        "split"
            if text.len() < MAX_SPLIT_BYTES
                && receiver.value.is_known()
                && (arguments.0.is_empty() || first.value == *" ") =>
        {
            Term::of(Shape::List, text.split_whitespace().map(|word| receiver.value.with_text(word).into()).collect())
        }
        "replace" if receiver.value.is_known() && !first.value.text.is_empty() => {
            let new = arguments.at(1).value;
            let fits = text.len() * new.text.len() < MAX_BUILT_BYTES;
            fits.then(|| receiver.value.with_text(text.replace(first.value.as_str(), new.as_str())).tainted(new.taint))?
                .into()
        }
        "concat" => receiver.append(&first),
        "strip" | "trim" | "chomp" | "rstrip" | "encode" | "decode" | "toString" | "to_s" | "as_posix" | "filter" => {
            receiver.clone()
        }
        _ => return None,
    })
}
