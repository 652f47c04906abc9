//! Binds a cmdlet's arguments to its parameters, whose names may be cut short.

use super::eval::Objects;
use super::syntax::Statement;
use crate::lower::Value;

/// The parameters that take no value, among the cmdlets that are followed.
const SWITCHES: &str = "recurse force whatif confirm verbose raw append nonewline passthru file directory hidden wait \
    usebasicparsing nonewwindow noclobber simplematch casesensitive quiet skipcertificatecheck asbytestream rf fr";
/// Parameters whose names start like a switch's.
const VALUED: &str = "verb value path";

pub enum Argument<'a> {
    /// With the value that follows a colon.
    Named(&'a str, Option<Objects>),
    Objects(Objects),
    Block(&'a [Statement]),
}

impl Argument<'_> {
    /// As a program would be given it.
    pub fn words(&self) -> Objects {
        match self {
            Argument::Named(name, None) => vec![Value::new(format!("-{name}"))],
            Argument::Named(name, Some(value)) => {
                vec![Value::join([&Value::new(format!("-{name}:"))].into_iter().chain(value), "")]
            }
            Argument::Objects(objects) => objects.clone(),
            Argument::Block(_) => vec![Value::unknown()],
        }
    }
}

/// Whether `given` starts one of `names`, which are separated by spaces.
fn abbreviates(given: &str, names: &str) -> bool {
    names.split(' ').any(|name| name.get(..given.len()).is_some_and(|start| start.eq_ignore_ascii_case(given)))
}

#[derive(Default)]
pub struct Parameters<'a> {
    named: Vec<(&'a str, &'a [Value])>,
    positional: Vec<&'a [Value]>,
    pub blocks: Vec<&'a [Statement]>,
}

impl<'a> Parameters<'a> {
    pub fn bind(arguments: &'a [Argument<'a>]) -> Parameters<'a> {
        let mut bound = Parameters::default();
        let mut waiting = None;
        for argument in arguments {
            match (argument, waiting.take()) {
                (Argument::Named(name, Some(value)), _) => bound.named.push((name, value)),
                (Argument::Named(name, None), _) if abbreviates(name, SWITCHES) && !abbreviates(name, VALUED) => {
                    bound.named.push((name, &[]));
                }
                (Argument::Named(name, None), _) => waiting = Some(*name),
                (Argument::Objects(value), Some(name)) => bound.named.push((name, value)),
                (Argument::Objects(value), None) => bound.positional.push(value),
                (Argument::Block(script), _) => bound.blocks.push(script),
            }
        }
        bound
    }

    pub fn is_on(&self, names: &str) -> bool {
        self.named(names).is_some_and(|value| value.iter().all(|value| value != "$false" && value != "0"))
    }

    pub fn named(&self, names: &str) -> Option<&'a [Value]> {
        self.named.iter().find(|(given, _)| abbreviates(given, names)).map(|(_, value)| *value)
    }

    /// The parameter by its name, or else the next positional argument.
    pub fn take(&mut self, names: &str) -> Option<&'a [Value]> {
        self.named(names).or_else(|| (!self.positional.is_empty()).then(|| self.positional.remove(0)))
    }

    pub fn take_text(&mut self, names: &str) -> Option<Value> {
        self.take(names).map(|value| Value::join(value, " "))
    }

    /// All positional arguments that are left.
    pub fn rest(&self) -> Objects {
        self.positional.concat()
    }
}
