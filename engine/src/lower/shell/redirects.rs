//! Where a command's input comes from and its output goes.

use crate::bash::{Piece, Redirect, Target, Word};
use crate::lower::{Context, FileOp, Taint, Value};

enum Sink {
    File(Value),
    End(Value),
    Socket(Value),
    /// Standard error, which the model sees even when the output is captured.
    Model,
    Closed,
}

/// The `host:port` of bash's `/dev/tcp/host/port`.
fn socket(path: &Value) -> Option<Value> {
    let address = path.text.strip_prefix("/dev/tcp/").or(path.text.strip_prefix("/dev/udp/"))?;
    Some(path.with_text(address.replace('/', ":")))
}

impl Context<'_> {
    pub(super) fn redirected(
        &mut self,
        redirects: &[Redirect],
        stdin: Option<&Value>,
        run: impl FnOnce(&mut Self, Option<&Value>),
    ) {
        let (mut input, mut sinks) = (None, Vec::new());
        for redirect in redirects {
            self.open(redirect, stdin, &mut input, &mut sinks);
        }
        let stdin = input.as_ref().or(stdin);
        if sinks.is_empty() {
            run(self, stdin);
        } else {
            let output = self.capture(|cx| run(cx, stdin));
            sinks.into_iter().for_each(|sink| self.drain(sink, &output));
            self.printed = true;
        }
    }

    fn drain(&mut self, sink: Sink, output: &Value) {
        match sink {
            Sink::File(path) => self.redirecting(|cx| cx.replace(&path, output)),
            Sink::End(path) => self.redirecting(|cx| cx.append(&path, output)),
            Sink::Socket(address) => self.redirecting(|cx| _ = cx.send(&address, output)),
            Sink::Model => self.expose(output),
            Sink::Closed => {}
        }
    }

    fn path(&mut self, word: &Word, stdin: Option<&Value>) -> Value {
        let mut fields = self.fields(std::slice::from_ref(word), stdin);
        fields.pop().filter(|_| fields.is_empty()).unwrap_or_else(Value::unknown)
    }

    fn open(&mut self, redirect: &Redirect, stdin: Option<&Value>, input: &mut Option<Value>, sinks: &mut Vec<Sink>) {
        let text = match &redirect.target {
            Target::Heredoc(body) => body.get().map_or_default(|body| self.heredoc(body, stdin)),
            Target::HereString(word) => self.text(word, stdin),
            Target::Read(word) | Target::ReadWrite(word) => {
                let path = self.path(word, stdin);
                match socket(&path) {
                    Some(address) => self.connect(&address),
                    None if matches!(redirect.target, Target::Read(_)) => self.read(&path),
                    None => {
                        let text = self.read(&path);
                        self.file(FileOp::Write, &path);
                        text
                    }
                }
            }
            Target::CopyInput(word) => {
                let descriptor = self.text(word, stdin);
                self.var(&format!("&{}", descriptor.text))
            }
            Target::Write(word) | Target::Append(word) | Target::CopyOutput(word) => {
                let path = self.path(word, stdin);
                return self.open_output(redirect, path, input, sinks);
            }
        };
        match redirect.descriptor {
            None | Some(0) => *input = Some(text),
            Some(descriptor) => self.set_var(&format!("&{descriptor}"), text),
        }
    }

    /// A body that names variables but runs nothing is still only text.
    fn heredoc(&mut self, body: &Word, stdin: Option<&Value>) -> Value {
        let runs_nothing = body.pieces.iter().all(|piece| match piece {
            Piece::Parameter { parameter, .. } => parameter.operator.is_empty() && parameter.index.is_none(),
            piece => matches!(piece, Piece::Text { .. }),
        });
        Value { span: body.span.filter(|_| runs_nothing && self.own_text), ..self.text(body, stdin) }
    }

    fn connect(&mut self, address: &Value) -> Value {
        self.request(address);
        Value::unknown().tainted(Taint::SOCKET | Taint::DOWNLOADED)
    }

    fn open_output(&mut self, redirect: &Redirect, path: Value, input: &mut Option<Value>, sinks: &mut Vec<Sink>) {
        let descriptor = redirect.descriptor.unwrap_or(1);
        let is_copy =
            matches!(redirect.target, Target::CopyOutput(_)) && (path.text == "-" || path.text.parse::<u32>().is_ok());
        let sink = if is_copy {
            let other =
                self.assigned(&format!("&{}", path.text)).filter(|other| other.taint.has(Taint::SOCKET)).cloned();
            match (descriptor, other) {
                (0, other) => return *input = other,
                (1, Some(_)) => Sink::Socket(Value::new(&self.last_host)),
                (1, None) if path.text == "-" => Sink::Closed,
                (1, None) if path.text != "1" => Sink::Model,
                _ => return,
            }
        } else if let Some(address) = socket(&path) {
            let connection = self.connect(&address);
            self.set_var(&format!("&{descriptor}"), connection);
            Sink::Socket(address)
        } else if matches!(redirect.target, Target::Append(_)) {
            Sink::End(path)
        } else {
            Sink::File(path)
        };
        if descriptor == 1 { sinks.push(sink) } else { self.drain(sink, &Value::unknown()) }
    }
}
