//! Follows a PowerShell script once, from top to bottom. Every branch and every block counts as run.

use std::collections::HashMap;

use super::parameters::Argument;
use super::syntax::{self, Access, Node, Stage, Statement, is_keyword};
use crate::languages::windows::{self, path};
use crate::lower::{Context, Taint, Value};

/// A syntax tree takes far more room than its text.
const BYTES_PER_STEP: usize = 8;

/// What flows down a pipeline. A file or folder is its path.
pub type Objects = Vec<Value>;

pub fn taint_of(objects: &[Value]) -> Taint {
    objects.iter().fold(Taint::NONE, |taint, value| taint | value.taint)
}

pub fn unknown(taint: Taint) -> Objects {
    vec![Value::unknown().tainted(taint)]
}

pub struct Session<'s, 'c> {
    pub cx: &'s mut Context<'c>,
    pub variables: HashMap<String, Objects>,
    pub aliases: HashMap<String, String>,
    /// Offsets in the text being followed are offsets in the call.
    own_text: bool,
}

impl<'s, 'c> Session<'s, 'c> {
    pub fn new(cx: &'s mut Context<'c>, own_text: bool, input: Objects) -> Self {
        let variables = HashMap::from([("input".into(), input)]);
        Session { cx, variables, aliases: HashMap::new(), own_text }
    }

    /// Follows text that the script itself has built or read.
    pub fn source(&mut self, text: &Value) -> Objects {
        let own_text = std::mem::take(&mut self.own_text);
        let output = self.first_source(text);
        self.own_text = own_text;
        output
    }

    pub fn first_source(&mut self, text: &Value) -> Objects {
        self.cx.code(text);
        let fits = self.cx.spend(text.text.len() / BYTES_PER_STEP);
        let Some(script) = fits.then(|| syntax::parse(text.as_str())).flatten() else {
            self.cx.not_understood("PowerShell with an open quote or bracket, or past a limit");
            return Vec::new();
        };
        self.script(&script)
    }

    /// Counts the cost of values that were copied or built, and drops them once the budget is spent.
    pub fn charge(&mut self, objects: Objects) -> Objects {
        if self.cx.spend(objects.iter().map(|value| 1 + value.text.len() / 64).sum()) { objects } else { Vec::new() }
    }

    pub fn script(&mut self, script: &[Statement]) -> Objects {
        let mut output = Vec::new();
        if !self.cx.descend() {
            return output;
        }
        for statement in script {
            let objects = statement.stages.iter().fold(None, |input, stage| Some(self.stage(stage, input)));
            let mut objects = objects.unwrap_or_default();
            match &statement.target {
                None => output.extend(objects),
                Some((name, adds)) => {
                    if *adds {
                        objects = add(self.variable(name), objects);
                    }
                    match name.strip_prefix("env:") {
                        Some(name) => self.cx.set_var(&name.to_ascii_uppercase(), Value::join(&objects, " ")),
                        None => drop(self.variables.insert(name.to_ascii_lowercase(), objects)),
                    }
                }
            }
        }
        self.cx.ascend();
        output
    }

    fn variable(&mut self, name: &str) -> Objects {
        if let Some(objects) = self.variables.get(name).cloned() {
            return self.charge(objects);
        }
        let value = match name {
            "home" | "pwd" => windows::environment(self.cx, name),
            "psscriptroot" => Value::new("."),
            "profile" => Value::new("~/Documents/PowerShell/Microsoft.PowerShell_profile.ps1"),
            "true" | "false" | "null" => Value::new(format!("${name}")),
            "psitem" => return self.variable("_"),
            name => name.strip_prefix("env:").map_or_else(Value::unknown, |name| windows::environment(self.cx, name)),
        };
        self.charge(vec![value])
    }

    fn stage(&mut self, stage: &Stage, input: Option<Objects>) -> Objects {
        let is_redirect = |node: &Node| matches!(node, Node::Operator(">" | ">>" | "2>"));
        let mut nodes: Vec<&Node> = Vec::new();
        let mut redirects = Vec::new();
        let mut rest = stage.nodes.iter();
        while let Some(node) = rest.next() {
            if is_redirect(node) {
                redirects.extend(rest.next().map(|target| (node, target)))
            } else {
                nodes.push(node)
            }
        }
        let mut output = match nodes.as_slice() {
            [Node::Word(word), rest @ ..] if stage.is_command && is_keyword(word) && input.is_none() => {
                self.compound(rest)
            }
            [Node::Block(script), ..] if stage.is_command => self.script(script),
            [name, rest @ ..] if stage.is_command => self.command(name, rest, input, stage),
            nodes => self.expression(nodes),
        };
        for (operator, target) in redirects {
            let target = path(&self.text(target));
            let is_errors = matches!(operator, Node::Operator("2>"));
            let content = if is_errors { Value::unknown() } else { Value::join(&std::mem::take(&mut output), "\n") };
            match operator {
                _ if target == *"$null" || target.text.eq_ignore_ascii_case("nul") => {}
                Node::Operator(">>") => self.cx.append(&target, &content),
                _ => self.cx.write(&target, &content),
            }
        }
        output
    }

    /// `if`, `foreach`, `function` and the like: conditions are evaluated, and blocks run.
    fn compound(&mut self, nodes: &[&Node]) -> Objects {
        let mut output = Vec::new();
        for node in nodes {
            match node {
                Node::Block(script) => output.extend(self.script(script)),
                Node::Group(head) => self.head(head),
                _ => {}
            }
        }
        output
    }

    fn head(&mut self, head: &[Statement]) {
        let stages = head.first().map_or(&[][..], |statement| &statement.stages);
        let Some((first, later)) = stages.split_first() else { return };
        let [Node::Variable(name), Node::Word(keyword), items @ ..] = first.nodes.as_slice() else {
            return drop(self.script(head));
        };
        let items: Vec<&Node> = items.iter().collect();
        let start = if keyword.eq_ignore_ascii_case("in") { self.expression(&items) } else { Vec::new() };
        let objects = later.iter().fold(start, |input, stage| self.stage(stage, Some(input)));
        self.variables.insert(name.clone(), objects);
    }

    fn command(&mut self, name: &Node, nodes: &[&Node], input: Option<Objects>, stage: &Stage) -> Objects {
        let program = self.text(name);
        if !program.is_known() {
            self.cx.code(&program);
        }
        let mut arguments: Vec<Argument> = Vec::new();
        let mut lists = false;
        for node in nodes {
            let argument = match node {
                Node::Operator(_) => {
                    lists = true;
                    continue;
                }
                Node::Parameter(name, value) => Argument::Named(name, value.as_ref().map(|value| self.node(value))),
                Node::Block(script) => Argument::Block(script),
                node => Argument::Objects(self.node(node)),
            };
            match (std::mem::take(&mut lists), arguments.last_mut(), argument) {
                (true, Some(Argument::Objects(list)), Argument::Objects(more)) => list.extend(more),
                (_, _, argument) => arguments.push(argument),
            }
        }
        let argv: Vec<Value> = std::iter::once(program).chain(arguments.iter().flat_map(Argument::words)).collect();
        let span = self.own_text.then_some(stage.span);
        let (variables, aliases) = (std::mem::take(&mut self.variables), std::mem::take(&mut self.aliases));
        let own_text = self.own_text;
        let output;
        (output, self.variables, self.aliases) = self.cx.part(span, &argv, |cx| {
            let mut inner = Session { cx, variables, aliases, own_text };
            (inner.cmdlet(&argv, &arguments, input), inner.variables, inner.aliases)
        });
        self.charge(output)
    }

    fn expression(&mut self, nodes: &[&Node]) -> Objects {
        let mut output: Objects = Vec::new();
        let mut operator = String::new();
        for node in nodes {
            match node {
                Node::Operator(symbol) => operator = (*symbol).into(),
                Node::Parameter(name, _) => operator = name.to_ascii_lowercase(),
                // A cast.
                Node::Type(_) => {}
                node => {
                    let right = self.node(node);
                    output = match operator.as_str() {
                        "" | "," => {
                            output.extend(right);
                            output
                        }
                        "+" => add(output, right),
                        "join" if output.is_empty() => vec![Value::join(&right, "")],
                        "join" if right.iter().all(|separator| separator.text.len() < 4) => {
                            vec![Value::join(&output, right.first().map_or("", Value::as_str))]
                        }
                        "replace" | "split" | "f" | "join" => unknown(taint_of(&output) | taint_of(&right)),
                        _ => unknown(Taint::NONE),
                    };
                }
            }
        }
        output
    }

    fn text(&mut self, node: &Node) -> Value {
        Value::join(&self.node(node), " ")
    }

    fn node(&mut self, node: &Node) -> Objects {
        match node {
            Node::Word(text) | Node::Literal(text) => vec![Value::new(text)],
            Node::Type(name) => vec![Value::new(format!("[{name}]"))],
            Node::Variable(name) => self.variable(name),
            Node::Group(script) | Node::Block(script) => self.script(script),
            Node::Joined(pieces) => {
                vec![Value::join(&pieces.iter().map(|piece| self.text(piece)).collect::<Vec<_>>(), "")]
            }
            Node::Chain(first, chain) => {
                let start = self.node(first);
                chain.iter().fold(start, |objects, access| {
                    let next = match access {
                        Access::Member(name) => super::dotnet::property(objects, name),
                        Access::Method(name, arguments) => {
                            let arguments = self.script(arguments);
                            self.method(objects, name, &arguments)
                        }
                        Access::Index(index) => {
                            self.script(index);
                            objects
                        }
                    };
                    self.charge(next)
                })
            }
            Node::Parameter(..) | Node::Operator(_) => Vec::new(),
        }
    }
}

/// Text is joined, and lists grow.
fn add(mut left: Objects, right: Objects) -> Objects {
    match (left.as_mut_slice(), right.as_slice()) {
        ([left], [right]) => left.push(right),
        _ => left.extend(right),
    }
    left
}
