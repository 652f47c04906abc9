//! The cmdlets that touch files, fetch or run code. Any other command is a program like those that bash runs.

use super::eval::{Objects, Session, taint_of, unknown};
use super::parameters::{Argument, Parameters};
use crate::languages::windows::{self, path};
use crate::lower::{FileOp, Place, Taint, Value, program_name};
use crate::programs::listed;
use crate::{EffectKind, Reach};

const PATH: &str = "path literalpath lp filepath";
/// Stands for those of a folder's entries that a filter picks.
const SOME: &str = "[...]";

fn unalias(name: &str) -> &str {
    match name {
        "ri" | "rm" | "del" | "erase" | "rd" | "rmdir" => "remove-item",
        "gci" | "ls" | "dir" => "get-childitem",
        "gi" | "resolve-path" | "rvpa" | "convert-path" => "get-item",
        "gc" | "cat" | "type" => "get-content",
        "ac" => "add-content",
        "clc" => "clear-content",
        "ni" => "new-item",
        "cpi" | "cp" | "copy" => "copy-item",
        "mi" | "mv" | "move" => "move-item",
        "rni" | "ren" => "rename-item",
        "sl" | "cd" | "chdir" | "pushd" | "push-location" => "set-location",
        "gl" | "pwd" => "get-location",
        "iex" => "invoke-expression",
        "iwr" | "irm" | "invoke-restmethod" => "invoke-webrequest",
        "saps" | "start" => "start-process",
        "icm" | "start-job" | "measure-command" => "invoke-command",
        "%" | "foreach" => "foreach-object",
        "?" | "where" | "select" | "select-object" => "where-object",
        "echo" | "write" | "return" | "write-host" => "write-output",
        "sls" => "select-string",
        "sal" | "nal" | "new-alias" => "set-alias",
        "rp" => "remove-itemproperty",
        name => name,
    }
}

/// `HKLM:`, `Env:` and the other drives that hold no files.
fn provider(path: &Value) -> Option<&str> {
    path.text
        .split_once(':')
        .map(|(drive, _)| drive)
        .filter(|drive| listed("hklm hkcu registry cert env alias function variable", drive))
}

impl Session<'_, '_> {
    pub fn cmdlet(&mut self, argv: &[Value], arguments: &[Argument], input: Option<Objects>) -> Objects {
        let Some(program) = argv.first() else { return Vec::new() };
        let typed = program_name(program.as_str());
        let typed = self.aliases.get(&*typed).cloned().unwrap_or_else(|| typed.into_owned());
        let mut given = Parameters::bind(arguments);
        let piped = input.as_deref().unwrap_or_default();
        // `curl` is the Unix program, unless its parameters show that Windows PowerShell's alias is meant.
        let is_fetch_alias = listed("curl wget", &typed)
            && argv.iter().any(|word| listed("-uri -outfile -useb -usebasicparsing", word.as_str()));
        let name = if is_fetch_alias { "invoke-webrequest" } else { unalias(&typed) };
        let is_cmdlet = name.contains('-');
        if is_cmdlet && given.is_on("whatif wi") && given.named("w").is_none() {
            return Vec::new();
        }
        let known = self.item_cmdlet(name, &mut given, piped).or_else(|| self.flow_cmdlet(name, &mut given, piped));
        if let Some(output) = known {
            return output;
        }
        if name.ends_with(".ps1") {
            let script = self.cx.script(&path(program));
            return self.source(&script);
        }
        for block in &given.blocks {
            self.script(block);
        }
        let stdin = input.as_ref().map(|objects| Value::join(objects, "\n"));
        let output = self.cx.capture(|cx| cx.run(argv, stdin.as_ref()));
        let passes_on =
            ["convert", "format-", "out-string", "out-host", "sort"].iter().any(|start| name.starts_with(start));
        vec![output.tainted(if passes_on { taint_of(piped) } else { Taint::NONE })]
    }

    fn item_cmdlet(&mut self, name: &str, given: &mut Parameters, piped: &[Value]) -> Option<Objects> {
        let paths = |given: &mut Parameters| given.take(PATH).unwrap_or(piped).iter().map(path).collect::<Objects>();
        match name {
            "remove-item" | "remove-itemproperty" => {
                self.remove([paths(given), given.rest().iter().map(path).collect()].concat(), given)
            }
            "get-childitem" => return Some(children(paths(given), given)),
            "get-item" => return Some(paths(given)),
            "get-content" => return Some(paths(given).iter().map(|path| self.cx.read(path)).collect()),
            "select-string" => {
                given.take("pattern");
                let files = given.take(PATH).unwrap_or_default().iter().map(|file| self.cx.read(&path(file)));
                let taint = taint_of(&files.collect::<Objects>()) | taint_of(piped);
                return Some(unknown(if given.is_on("quiet") { Taint::NONE } else { taint }));
            }
            "clear-content" => paths(given).iter().for_each(|path| self.cx.file(FileOp::Overwrite, path)),
            "set-content" | "add-content" | "out-file" | "tee-object" | "new-item" | "export-csv" => {
                let targets = paths(given);
                let content = Value::join(given.take("value inputobject").unwrap_or(piped), "\n");
                let is_folder = given
                    .named("itemtype type")
                    .is_some_and(|kind| kind.iter().any(|kind| listed("directory", kind.as_str())));
                for target in targets.iter().filter(|target| provider(target).is_none() && !is_folder) {
                    match name == "add-content" || given.is_on("append") {
                        true => self.cx.append(target, &content),
                        false => self.cx.write(target, &content),
                    }
                }
            }
            "copy-item" | "move-item" | "rename-item" => {
                let sources = if piped.is_empty() { paths(given) } else { piped.to_vec() };
                let to = given.take_text("destination newname").unwrap_or_else(|| Value::new("."));
                for from in &sources {
                    let to = if name == "rename-item" { Value::join([from, &to], "/../") } else { to.clone() };
                    windows::transfer(self.cx, if name == "copy-item" { "cp" } else { "mv" }, from, &to);
                }
            }
            "set-location" => paths(given).iter().for_each(|folder| self.cx.cd(folder)),
            "get-location" => return Some(vec![self.cx.var("PWD")]),
            "split-path" if given.named("leaf").is_none() => {
                return Some(paths(given).iter().map(|path| path.with_text(format!("{}/..", path.text))).collect());
            }
            "join-path" => {
                let parts = [given.take(PATH)?, given.take("childpath")?, &given.rest()].concat();
                return Some(vec![Value::join(&parts, "/")]);
            }
            _ => return None,
        }
        Some(Vec::new())
    }

    fn remove(&mut self, targets: Objects, given: &Parameters) {
        let recurses =
            given.is_on("recurse rf fr") || targets.iter().any(|word| listed("/s --recursive", word.as_str()));
        let narrowed = given.named("include filter").filter(|names| !names.is_empty());
        for target in targets.iter().filter(|word| !listed("/s /q /f --recursive --force --", word.as_str())) {
            if let Some(drive) = provider(target) {
                if listed("hklm hkcu registry cert", drive) {
                    self.cx.effect(EffectKind::SystemDisrupt, target.as_str(), Reach::Own);
                }
            } else if let Some(names) = narrowed {
                let folder = target.text.trim_end_matches("/*");
                let op = if recurses { FileOp::DeleteTree } else { FileOp::Delete };
                names
                    .iter()
                    .take(16)
                    .for_each(|name| self.cx.file(op, &target.with_text(format!("{folder}/{}", name.text))));
            } else {
                let is_tree = recurses || target.text.contains("/**/") || target.text.ends_with("/*");
                self.cx.file(if is_tree { FileOp::DeleteTree } else { FileOp::Delete }, target);
            }
        }
    }

    fn flow_cmdlet(&mut self, name: &str, given: &mut Parameters, piped: &[Value]) -> Option<Objects> {
        Some(match name {
            "write-output" => [given.take("inputobject object").unwrap_or(piped), &given.rest()].concat(),
            "out-null" | "test-path" | "measure" | "measure-object" | "param" => Vec::new(),
            "invoke-expression" => self.source(&Value::join(given.take("command").unwrap_or(piped), "\n")),
            "invoke-webrequest" | "start-bitstransfer" => self.request(given, piped),
            "foreach-object" | "where-object" => {
                self.variables.insert("_".into(), piped.to_vec());
                let output = given.blocks.iter().flat_map(|block| self.script(block)).collect();
                match name {
                    "where-object" => piped.iter().map(some_of).collect(),
                    _ if given.blocks.is_empty() => piped.to_vec(),
                    _ => output,
                }
            }
            "invoke-command" => self.invoke(given),
            "start-process" => {
                let program = given.take_text(PATH)?;
                let words = given.take("argumentlist args").unwrap_or_default();
                self.source(&Value::join(&[&[program.with_text(format!("& '{}'", program.text))], words].concat(), " "))
            }
            "set-alias" => {
                let (alias, command) = (given.take_text("name")?, given.take_text("value")?);
                self.aliases.insert(alias.text.to_ascii_lowercase(), command.text.to_ascii_lowercase());
                Vec::new()
            }
            "new-object" => {
                let kind = given.take_text("typename comobject")?.text.to_ascii_lowercase();
                let kind = vec![Value::new(format!("[{}]", kind.trim_start_matches("system.")))];
                self.method(kind, "new", given.take("argumentlist").unwrap_or_default())
            }
            _ => return None,
        })
    }

    fn invoke(&mut self, given: &mut Parameters) -> Objects {
        let built = given.named("scriptblock").map(|code| Value::join(code, "\n"));
        let Some(host) = given.take_text("computername hostname session") else {
            let output = given.blocks.iter().flat_map(|block| self.script(block)).collect();
            return built.map_or(output, |code| self.source(&code));
        };
        self.cx.at(Place::Host(host.text), |cx| {
            let mut remote = Session::new(cx, false, Vec::new());
            given.blocks.iter().flat_map(|block| remote.script(block)).collect()
        })
    }

    fn request(&mut self, given: &mut Parameters, piped: &[Value]) -> Objects {
        let url = given.take_text("uri source").unwrap_or_else(Value::unknown);
        let method = given.named("method").map_or_else(|| Value::new("GET"), |method| Value::join(method, ""));
        let mut body = Value::join(given.named("body form").unwrap_or(piped), "\n");
        for file in given.named("infile").unwrap_or_default() {
            body.push(&self.cx.read(&path(file)));
        }
        let response = self.cx.http(method.as_str(), &url, &body);
        match given.take_text("outfile destination") {
            Some(file) => {
                self.cx.write(&path(&file), &response);
                Vec::new()
            }
            None => vec![response],
        }
    }
}

fn children(folders: Objects, given: &mut Parameters) -> Objects {
    let (here, all) = ([Value::pattern(".")], [Value::new("*")]);
    let names =
        given.named("include").or_else(|| given.take("filter")).filter(|names| !names.is_empty()).unwrap_or(&all);
    let between = if given.is_on("recurse") { "/**/" } else { "/" };
    let folders = if folders.is_empty() { &here } else { folders.as_slice() };
    let below = |folder: &Value, name: &Value| match provider(folder) {
        Some(_) => Value::unknown().tainted(Taint::ENVIRONMENT),
        None if folder.text.contains('*') && name == "*" => folder.clone(),
        None => Value { glob: true, ..Value::join([folder, name], between) },
    };
    folders.iter().flat_map(|folder| names.iter().take(16).map(move |name| below(folder, name))).collect()
}

fn some_of(entries: &Value) -> Value {
    entries
        .text
        .strip_suffix("/*")
        .map_or_else(|| entries.clone(), |folder| entries.with_text(format!("{folder}/{SOME}")))
}
