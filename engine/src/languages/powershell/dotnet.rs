//! .NET's methods and properties. A type, and an object made from one, is the text `[name]`.

use super::eval::{Objects, Session, taint_of, unknown};
use crate::languages::windows::{self, path};
use crate::lower::{FileOp, Taint, Value};
use crate::programs::listed;

pub fn property(objects: Objects, name: &str) -> Objects {
    match name {
        "fullname" | "path" | "pspath" | "content" | "providerpath" => objects,
        "length" | "count" | "statuscode" | "name" => unknown(Taint::NONE),
        _ => unknown(taint_of(&objects)),
    }
}

impl Session<'_, '_> {
    pub fn method(&mut self, objects: Objects, name: &str, arguments: &[Value]) -> Objects {
        let taint = taint_of(&objects) | taint_of(arguments);
        let owner = objects.first().map_or("", Value::as_str);
        let argument = |at: usize| arguments.get(at).cloned().unwrap_or_else(Value::unknown);
        let (first, last) = (argument(0), argument(arguments.len().saturating_sub(1)));
        match (owner, name) {
            ("[io.directory]", "delete") if last == *"$true" => self.cx.file(FileOp::DeleteTree, &path(&first)),
            ("[io.directory]" | "[io.file]", "delete") | (_, "deletefile") => {
                self.cx.file(FileOp::Delete, &path(&first))
            }
            (_, "deletedirectory" | "deletefolder") => self.cx.file(FileOp::DeleteTree, &path(&first)),
            (_, "delete") => {
                let op = if first == *"$true" { FileOp::DeleteTree } else { FileOp::Delete };
                objects.iter().for_each(|object| self.cx.file(op, &path(object)));
            }
            ("[io.directory]" | "[io.file]", "move") => windows::transfer(self.cx, "mv", &first, &argument(1)),
            ("[io.file]", "copy") => windows::transfer(self.cx, "cp", &first, &argument(1)),
            ("[io.file]", name) if name.starts_with("read") => return vec![self.cx.read(&path(&first))],
            ("[io.file]", name) if name.starts_with("write") => self.cx.write(&path(&first), &argument(1)),
            ("[io.file]", name) if name.starts_with("append") => self.cx.append(&path(&first), &argument(1)),
            ("[io.path]", "combine" | "join") => return vec![Value::join(arguments, "/")],
            ("[io.path]", "gettemppath") => {
                return vec![Value::join([&windows::environment(self.cx, "TEMP"), &Value::default()], "/")];
            }
            ("[io.path]", "getfullpath") | ("[io.directoryinfo]" | "[io.fileinfo]", "new") => return vec![first],
            ("[environment]", "getenvironmentvariable") => return vec![windows::environment(self.cx, first.as_str())],
            ("[environment]", "getfolderpath") => {
                let folder = if listed("userprofile", first.as_str()) { "" } else { first.as_str() };
                return vec![Value::new(format!("~/{folder}"))];
            }
            ("[convert]", "frombase64string" | "fromhexstring") => return unknown(taint | Taint::DECODED),
            ("[scriptblock]", "create") | (_, "invokescript") => return self.source(&first),
            ("[reflection.assembly]", "load") => self.cx.code(&first),
            ("[diagnostics.process]", "start") => return self.source(&Value::join(arguments, " ")),
            ("[wscript.shell]", "run" | "exec") => crate::languages::cmd::lower(self.cx, &first, false),
            ("[net.sockets.tcpclient]" | "[net.sockets.tcplistener]", "new") => {
                self.cx.request(&first);
                return unknown(Taint::SOCKET);
            }
            // Reading a connection fills a buffer, and which variable holds that is not followed.
            (_, "read") if taint.has(Taint::SOCKET) => {
                let all = self.variables.values_mut().flatten().take(256);
                all.for_each(|value| *value = Value::unknown().tainted(Taint::SOCKET));
            }
            (_, "new") if arguments.is_empty() => return objects,
            (_, "downloadfile") => {
                let content = self.cx.http("GET", &first, &Value::default());
                self.cx.write(&path(&last), &content);
            }
            (_, "downloadstring" | "downloaddata" | "openread" | "getstringasync" | "getbytearrayasync") => {
                return vec![self.cx.http("GET", &first, &Value::default())];
            }
            (_, "uploadfile" | "uploadstring" | "uploaddata") => {
                let body = if name == "uploadfile" { self.cx.read(&path(&last)) } else { last };
                return vec![self.cx.http("POST", &first, &body)];
            }
            (_, "tostring" | "trim" | "trimend" | "tolower") => return objects,
            (_, "contains" | "startswith" | "endswith") => {}
            _ => return unknown(taint),
        }
        unknown(Taint::NONE)
    }
}
