//! What an expression of inline code is known to be.

use crate::lower::{Taint, Value};
use crate::programs::listed;

/// The most alternatives that are followed for one value. Past that it is unknown.
const MAX_CHOICES: usize = 32;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Shape {
    Single,
    /// A list or a dictionary, held in `items`.
    List,
    /// Any one of `items`, as a loop's variable is.
    Choice,
    /// A path object, whose text is the path.
    Path,
    /// An open file, whose text is its path.
    File,
}

#[derive(Clone, Debug)]
pub struct Term {
    pub value: Value,
    pub shape: Shape,
    pub items: Vec<Term>,
    /// The dotted name that it was reached by, with imports resolved and calls left out: `boto3.client.delete_bucket`.
    pub name: String,
    /// Its keyword among arguments, or its key in a dictionary.
    pub key: Option<String>,
}

impl From<Value> for Term {
    fn from(value: Value) -> Term {
        Term { value, shape: Shape::Single, items: Vec::new(), name: String::new(), key: None }
    }
}

impl Term {
    pub fn unknown(taint: Taint) -> Term {
        Value::unknown().tainted(taint).into()
    }

    pub fn text(text: &str) -> Term {
        Value::new(text).into()
    }

    pub fn named(name: &str) -> Term {
        Term { name: name.into(), ..Term::unknown(Taint::NONE) }
    }

    pub fn of(shape: Shape, items: Vec<Term>) -> Term {
        let unknown = Term::unknown(taint_of(&items));
        Term { shape, items, ..unknown }
    }

    pub fn shaped(self, shape: Shape) -> Term {
        if self.shape == Shape::Choice {
            return Term::of(Shape::Choice, self.items.into_iter().map(|item| Term { shape, ..item }).collect());
        }
        Term { shape, ..self }
    }

    /// What a loop over this gives.
    pub fn element(&self) -> Term {
        match self.shape {
            Shape::List if !self.items.is_empty() => Term::of(Shape::Choice, self.items.clone()),
            Shape::List | Shape::File => Term::unknown(self.value.taint),
            _ => self.clone(),
        }
    }

    /// Its own value, or those of its items.
    pub fn values(&self) -> Vec<&Value> {
        match self.shape {
            Shape::List | Shape::Choice => self.items.iter().map(|item| &item.value).collect(),
            _ => vec![&self.value],
        }
    }

    /// Its own value, or each that it may have.
    pub fn choices(&self) -> Vec<&Value> {
        if self.shape == Shape::Choice { self.values() } else { vec![&self.value] }
    }

    pub fn is_path(&self) -> bool {
        self.shape == Shape::Path
            || (self.shape == Shape::Choice && self.items.iter().all(|item| item.shape == Shape::Path))
    }

    pub fn map(&self, change: impl Fn(&Value) -> Value) -> Term {
        self.combine(&Term::text(""), |value, _| change(value))
    }

    pub fn combine(&self, other: &Term, join: impl Fn(&Value, &Value) -> Value) -> Term {
        let (left, right) = (self.choices(), other.choices());
        match (left.as_slice(), right.as_slice()) {
            ([left], [right]) => join(left, right).into(),
            _ if left.len() * right.len() > MAX_CHOICES => Term::unknown(self.value.taint | other.value.taint),
            _ => {
                let joined = left.iter().flat_map(|left| right.iter().map(|right| join(left, right).into()));
                Term::of(Shape::Choice, joined.collect())
            }
        }
    }

    pub fn append(&self, other: &Term) -> Term {
        if self.shape == Shape::List && other.shape == Shape::List {
            return Term::of(Shape::List, [self.items.as_slice(), &other.items].concat());
        }
        self.combine(other, |left, right| Value::join([left, right], ""))
    }

    pub fn join_path(&self, other: &Term) -> Term {
        let join = |left: &Value, right: &Value| {
            if right.text.starts_with('/') { right.clone() } else { Value::join([left, right], "/") }
        };
        self.combine(other, join)
    }

    /// Roughly the bytes that a copy takes.
    pub fn size(&self) -> usize {
        32 + self.value.text.len() + self.name.len() + self.items.iter().map(Term::size).sum::<usize>()
    }

    pub fn depth(&self) -> usize {
        1 + self.items.iter().map(Term::depth).max().unwrap_or(0)
    }
}

pub fn taint_of(terms: &[Term]) -> Taint {
    terms.iter().fold(Taint::NONE, |taint, term| taint | term.value.taint)
}

/// A call's arguments.
pub struct Arguments(pub Vec<Term>);

impl Arguments {
    pub fn positional(&self) -> impl Iterator<Item = &Term> {
        self.0.iter().filter(|term| term.key.is_none())
    }

    pub fn get(&self, index: usize) -> Option<&Term> {
        self.positional().nth(index)
    }

    /// The argument at `index`, whether or not it has a keyword; unknown if there is none.
    pub fn at(&self, index: usize) -> Term {
        self.get(index).or(self.0.get(index)).cloned().unwrap_or_else(|| Term::unknown(Taint::NONE))
    }

    /// The positional arguments from `index` on, as a list.
    pub fn from(&self, index: usize) -> Term {
        Term::of(Shape::List, self.positional().skip(index).cloned().collect())
    }

    pub fn keyword(&self, key: &str) -> Option<&Term> {
        self.0.iter().find(|term| term.key.as_deref() == Some(key))
    }

    /// A keyword argument, or a field of an options object.
    pub fn option(&self, key: &str) -> Option<&Term> {
        self.0
            .iter()
            .flat_map(|term| std::iter::once(term).chain(&term.items))
            .find(|term| term.key.as_deref() == Some(key))
    }

    pub fn is_on(&self, key: &str) -> bool {
        self.option(key).is_some_and(|term| !listed("false none null", &term.name))
    }

    pub fn taint(&self) -> Taint {
        taint_of(&self.0)
    }
}
