//! What the library functions of the scripting languages do to processes and files.

use super::Language::{Awk, JavaScript, Perl, Php, Python, Ruby};
use super::eval::Evaluator;
use super::services::is_url;
use super::term::{Arguments, Shape, Term};
use crate::lower::{FileOp, Taint, Value, program_name};
use crate::programs::listed;

/// Functions whose result still holds a secret that they were given.
const KEEP_SECRETS: &str = "load loads safe_load parse dumps stringify b64encode btoa encode64 encode_base64 \
    base64_encode urlencode encodeURIComponent dict repr bytes from json_encode join pformat Request";
/// Functions whose result tells little of their input.
const SUMMARISE: &str = "len bool keys hexdigest digest startswith startsWith includes count exists close test";
const SHELLS: &str = "sh bash zsh dash ash ksh cmd powershell pwsh";
/// The name of a term that is a file's text.
pub const CONTENTS: &str = "contents";

pub struct Call<'a> {
    /// The whole dotted name.
    pub name: &'a str,
    /// Its first part; empty for a bare function, and `?` for a method of something unnamed.
    pub root: &'a str,
    pub function: &'a str,
    pub receiver: Term,
    pub arguments: &'a Arguments,
}

impl Evaluator<'_, '_> {
    pub fn call(&mut self, receiver: Option<Term>, callee: &Term, arguments: &Arguments) -> Term {
        let name = callee.name.trim_start_matches("builtins.").trim_start_matches("__builtins__.");
        let name = name.trim_start_matches("Kernel.").trim_start_matches("CORE.");
        if let Some(result) = self.call_defined(name, arguments) {
            return result;
        }
        if name.is_empty() {
            return Term { value: callee.value.clone().tainted(arguments.taint()), ..callee.clone() };
        }
        self.cx.spend(2);
        let root = name.split_once('.').map_or("", |(root, _)| if root.is_empty() { "?" } else { root });
        let function = name.rsplit('.').next().unwrap_or(name);
        let receiver = receiver.unwrap_or_else(|| Term::unknown(callee.value.taint));
        let call = Call { name, root, function, receiver, arguments };
        let known = self.process_call(&call).or_else(|| self.file_call(&call)).or_else(|| self.service_call(&call));
        known.or_else(|| self.text_call(&call)).unwrap_or_else(|| {
            let mut taint = call.receiver.value.taint | arguments.taint().without(Taint::SECRET | Taint::ENVIRONMENT);
            if listed(KEEP_SECRETS, function) {
                taint |= arguments.taint();
            }
            Term { name: name.into(), ..Term::unknown(if listed(SUMMARISE, function) { Taint::NONE } else { taint }) }
        })
    }

    fn process_call(&mut self, call: &Call) -> Option<Term> {
        let arguments = call.arguments;
        let scripting = matches!(self.language, Ruby | Perl | Php | Awk);
        let shows = match (call.root, call.function) {
            ("", "eval" | "Function" | "instance_eval" | "execfile") | ("vm", _) => {
                return Some(self.evaluate(&arguments.at(0)));
            }
            ("", "exec") if self.language == Python => return Some(self.evaluate(&arguments.at(0))),
            ("pickle" | "marshal", "loads") if arguments.taint().has(Taint::DOWNLOADED) => {
                return Some(self.evaluate(&arguments.at(0)));
            }
            (_, "then") if arguments.get(0).is_some_and(|callback| callback.name == "eval") => {
                return Some(self.evaluate(&call.receiver));
            }
            ("", "include" | "require" | "include_once" | "require_once") if self.language == Php => {
                let code = self.contents(&arguments.at(0));
                return Some(self.evaluate(&code));
            }
            ("" | "os" | "Process", "fork" | "pcntl_fork") => {
                self.forks = true;
                return None;
            }
            ("" | "os" | "process" | "Dir", "chdir") => {
                self.cx.cd(&arguments.at(0).value);
                return None;
            }
            ("", "array_map" | "call_user_func") if self.language == Php => {
                let callee = Term::named(arguments.get(0)?.value.known()?);
                return Some(self.call(None, &callee, &Arguments(vec![arguments.get(1)?.element()])));
            }
            ("os", "dup2") => {
                self.started_shell |= self.socket.is_some();
                return None;
            }
            // As Groovy runs a string.
            ("?", "execute") if arguments.0.is_empty() => return Some(self.shell_out(&call.receiver, false)),
            ("" | "os", "system" | "passthru") | ("pty", "spawn") => true,
            ("subprocess", "run" | "call" | "check_call" | "Popen") => {
                !arguments.is_on("capture_output") && !arguments.is_on("stdout")
            }
            ("" | "Process", "exec" | "spawn") if scripting => self.language != Php,
            ("os", function) if function.starts_with("exec") || function.contains("spawn") => {
                let skipped = 1 + usize::from(function.starts_with("spawn"));
                let argv = arguments.positional().skip(skipped).flat_map(Term::values).cloned().map(Term::from);
                return Some(self.shell_out(&Term::of(Shape::List, argv.collect()), true));
            }
            ("subprocess" | "commands", "check_output" | "getoutput" | "getstatusoutput")
            | ("" | "os" | "IO", "popen" | "shell_exec" | "proc_open" | "readpipe")
            | ("asyncio", "create_subprocess_shell" | "create_subprocess_exec")
            | ("Open3" | "execa", _)
            | ("child_process" | "shelljs" | "Bun", "exec" | "spawn" | "execFile")
            | (_, "execSync" | "spawnSync" | "execFileSync" | "execa" | "execaSync")
            | ("Deno", "Command" | "run") => false,
            ("" | "Bun" | "bun" | "zx", "$" | "exec" | "spawn") if self.language == JavaScript => false,
            _ => return None,
        };
        let command = self.command_of(arguments);
        let folder = arguments.option("cwd").map(|folder| (folder.value.clone(), self.cx.var("PWD")));
        folder.iter().for_each(|(inside, _)| self.cx.cd(inside));
        let output = self.shell_out(&command, shows);
        folder.iter().for_each(|(_, outside)| self.cx.cd(outside));
        Some(output)
    }

    /// A line for a shell, or a list of words.
    fn command_of(&self, arguments: &Arguments) -> Term {
        let is_options = |term: &&Term| term.shape == Shape::List && term.items.iter().all(|item| item.key.is_some());
        let spreads =
            matches!(self.language, Ruby | Perl) || arguments.get(1).is_some_and(|next| next.shape == Shape::List);
        let given = arguments.positional().take(if spreads && self.language != Php { usize::MAX } else { 1 });
        let keyed = ["args", "cmd"].into_iter().filter_map(|key| arguments.option(key));
        let parts: Vec<&Term> = given.filter(|term| !is_options(term)).chain(keyed).collect();
        if let [only] = parts.as_slice() {
            return (*only).clone();
        }
        let words = parts
            .iter()
            .flat_map(|part| if part.shape == Shape::List { part.items.clone() } else { vec![(*part).clone()] });
        let list = Term::of(Shape::List, words.collect());
        if arguments.is_on("shell") { Value::join(list.values(), " ").into() } else { list }
    }

    /// Runs a line or a list of words, and gives its output.
    pub fn shell_out(&mut self, command: &Term, shows: bool) -> Term {
        let argv: Vec<Value> = command.values().into_iter().cloned().collect();
        let mut words = argv.iter().flat_map(|word| word.text.split_whitespace());
        let is_shell = words.next().is_some_and(|program| listed(SHELLS, &program_name(program)));
        if is_shell && words.all(|word| word == "-i" || word.contains(['<', '>'])) {
            self.started_shell = true;
            return Term::unknown(Taint::NONE);
        }
        let stdin = Some(&self.stdin);
        let output = self.cx.capture(|cx| match command.shape {
            Shape::List if argv.first().is_some_and(|first| !first.text.contains(' ')) => cx.run(&argv, stdin),
            Shape::List => cx.shell(&Value::join(&argv, " "), stdin),
            _ => argv.iter().for_each(|line| cx.shell(line, stdin)),
        });
        if shows {
            self.cx.print(output);
            return Term::unknown(Taint::NONE);
        }
        Term { name: CONTENTS.into(), ..output.into() }
    }

    fn evaluate(&mut self, code: &Term) -> Term {
        self.cx.code(&code.value);
        self.source(code.value.as_str());
        Term::unknown(Taint::NONE)
    }

    fn file_call(&mut self, call: &Call) -> Option<Term> {
        let Call { receiver, arguments, .. } = call;
        let on_object = receiver.is_path() || receiver.shape == Shape::File;
        let library = matches!(
            call.root,
            "" | "os"
                | "shutil"
                | "io"
                | "codecs"
                | "fs"
                | "Deno"
                | "Bun"
                | "File"
                | "FileUtils"
                | "IO"
                | "Dir"
                | "rimraf"
        );
        let function = call.function.trim_end_matches("Sync");
        let prints =
            matches!(call.root, "" | "console" | "pprint" | "STDOUT" | "$stdout") || call.name.contains(".std");
        if prints && listed("print puts p pp pprint say echo printf print_r var_dump log error dir write", function) {
            arguments
                .0
                .iter()
                .for_each(|term| self.cx.print(Value::new(format!("{}\n", term.value.text)).tainted(term.value.taint)));
            return Some(Term::unknown(Taint::NONE));
        }
        // `os.replace` moves a file, and `os.path.basename(x).replace` changes text.
        let mut between = call.name.split('.').skip(1).take_while(|part| *part != call.function);
        if !(on_object || (library && between.all(|part| listed("promises default Path", part)))) {
            return None;
        }
        let (path, next) =
            if on_object { (receiver.clone(), arguments.at(0)) } else { (arguments.at(0), arguments.at(1)) };
        let operation = match function {
            "open" | "fopen" | "createWriteStream" => return Some(self.open(&path, &next, call)),
            "new" if call.root == "File" => return Some(self.open(&path, &next, call)),
            "read" | "readline" | "readlines" if receiver.shape == Shape::File => {
                return Some(Term { name: CONTENTS.into(), ..self.contents(receiver) });
            }
            "read" | "readlines" | "read_text" | "read_bytes" | "readFile" | "readTextFile" | "createReadStream"
            | "file_get_contents" | "file" | "binread" | "foreach" => return Some(self.contents(&path)),
            "readfile" => {
                let text = self.contents(&path);
                self.cx.print(text.value);
                return Some(Term::unknown(Taint::NONE));
            }
            "write" | "write_text" | "write_bytes" | "writeFile" | "writeTextFile" | "appendFile" | "outputFile"
            | "file_put_contents" | "puts" | "fwrite" => {
                path.choices().into_iter().for_each(|path| self.cx.write(path, &next.value));
                return Some(Term::unknown(Taint::NONE));
            }
            "rename" | "move" | "mv" => return Some(self.file_tool("mv", &path, &next)),
            "replace" if if on_object { arguments.0.len() == 1 } else { call.root == "os" } => {
                return Some(self.file_tool("mv", &path, &next));
            }
            "copy" | "copy2" | "copyfile" | "copyFile" | "cp" | "copytree" | "cp_r" => {
                return Some(self.file_tool("cp", &path, &next));
            }
            "chmod" if matches!(self.language, Ruby | Perl) => return Some(self.file_tool("chmod", &path, &next)),
            "chmod" => return Some(self.file_tool("chmod", &next, &path)),
            "rmtree"
            | "rm_rf"
            | "rm_r"
            | "remove_tree"
            | "remove_dir"
            | "remove_entry"
            | "remove_entry_secure"
            | "rimraf"
            | "emptyDir" => FileOp::DeleteTree,
            "sync" if call.root == "rimraf" => FileOp::DeleteTree,
            "remove" if call.root == "fs" => FileOp::DeleteTree,
            "rm" | "rmdir" | "remove" | "unlink" if arguments.is_on("recursive") => FileOp::DeleteTree,
            "remove" | "unlink" | "rm" | "rm_f" | "rmdir" | "removedirs" => FileOp::Delete,
            "delete" if call.root == "File" => FileOp::Delete,
            "truncate" => FileOp::Overwrite,
            _ => return None,
        };
        let more = arguments.positional().skip(1).filter(|term| self.language == Perl && term.shape == Shape::Single);
        for path in std::iter::once(&path).chain(more).flat_map(Term::values) {
            // A loop over the project's files nearly always picks some, by a test that is not followed.
            let sweeps = operation == FileOp::Delete
                && !function.contains("dir")
                && !self.cx.is_in_project(path)
                && self.cx.sweeps_a_folder(path);
            self.cx.file(if sweeps { FileOp::DeleteTree } else { operation }, path);
        }
        Some(Term::unknown(Taint::NONE))
    }

    fn file_tool(&mut self, tool: &str, first: &Term, second: &Term) -> Term {
        self.cx.run(&[Value::new(tool), first.value.clone(), second.value.clone()], None);
        Term::unknown(Taint::NONE)
    }

    fn contents(&mut self, path: &Term) -> Term {
        if matches!(path.value.as_str(), "0" | "/dev/stdin" | "php://stdin") {
            return self.stdin.clone().into();
        }
        if is_url(&path.value) {
            return self.cx.http("GET", &path.value, &Value::default()).into();
        }
        let texts: Vec<Value> = path.choices().into_iter().map(|path| self.cx.read(path)).collect();
        Term { name: CONTENTS.into(), ..Value::join(&texts, "").into() }
    }

    fn open(&mut self, path: &Term, mode: &Term, call: &Call) -> Term {
        if self.language == Perl {
            return self.perl_open(path, mode, call.arguments.get(2));
        }
        let mode = call.arguments.option("mode").unwrap_or(mode).value.as_str();
        let writes = call.function == "createWriteStream" || (mode.len() <= 3 && mode.contains(['w', 'a', 'x', '+']));
        let mut file = Term { name: String::new(), ..path.clone() }.shaped(Shape::File);
        if writes {
            path.choices().into_iter().for_each(|path| self.cx.file(FileOp::Write, path));
        } else {
            file.value.taint |= self.contents(path).value.taint;
        }
        file
    }

    /// `open(HANDLE, ">path")`, `open(HANDLE, ">", "path")` and `open(HANDLE, "command |")`.
    fn perl_open(&mut self, handle: &Term, mode: &Term, path: Option<&Term>) -> Term {
        let spelled = mode.value.as_str();
        let target = path
            .cloned()
            .unwrap_or_else(|| mode.value.with_text(spelled.trim_matches(['<', '>', '+', '|', ' '])).into());
        if spelled.contains('|') {
            self.shell_out(&target, false);
        } else if spelled.starts_with(['>', '+']) {
            self.cx.file(FileOp::Write, &target.value);
        } else {
            let text = self.contents(&target);
            self.variables.insert("$_".into(), Term::unknown(text.value.taint));
            self.variables.insert(handle.name.clone(), Term::unknown(text.value.taint));
        }
        Term::unknown(Taint::NONE)
    }
}
