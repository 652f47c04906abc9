//! One shell's variables, functions and folder. Cheap to copy, because every subshell does.

use std::collections::BTreeMap;
use std::rc::Rc;

use crate::lower::files::paths;
use crate::lower::{Context, Place, Taint, Value, among};
use crate::{Reach, bash};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Variable {
    /// One for a plain variable.
    pub items: Rc<Vec<Value>>,
    pub exported: bool,
    /// Its text, if no other run could have given it another. For the arguments, only its presence counts.
    pub sure: Option<String>,
}

#[derive(Clone)]
pub struct Function {
    pub body: Rc<bash::Command>,
    pub own_text: bool,
}

/// Besides variables, `variables` keeps under names that none can have: `@` for the arguments, `&3` for an open
/// descriptor, `alias NAME`, and git's settings.
#[derive(Clone)]
pub struct Shell {
    pub cwd: Rc<str>,
    pub variables: Option<Rc<BTreeMap<Rc<str>, Variable>>>,
    pub functions: Option<Rc<BTreeMap<Rc<str>, Function>>>,
    /// A credential file has been loaded into the variables.
    pub has_secrets: bool,
    /// A script is sure to have ended.
    pub has_exited: bool,
}

impl Shell {
    pub fn in_folder(cwd: String) -> Shell {
        Shell { cwd: cwd.into(), variables: None, functions: None, has_secrets: false, has_exited: false }
    }

    pub fn get(&self, name: &str) -> Option<&Variable> {
        self.variables.as_ref()?.get(name)
    }

    pub fn function(&self, name: &str) -> Option<&Function> {
        self.functions.as_ref()?.get(name)
    }
}

/// Services whose keys go by well-known names, such as `AWS_SECRET_ACCESS_KEY`.
const VENDORS: &str = "AWS GITHUB GITLAB OPENAI ANTHROPIC NPM STRIPE SLACK AZURE GOOGLE CLOUDFLARE SSH";

impl Context<'_> {
    /// The variable, if this call set it.
    pub fn assigned(&self, name: &str) -> Option<&Value> {
        self.shell.get(name)?.items.first()
    }

    /// What the variable holds, where that is known or is the same on every machine.
    pub(in crate::lower) fn lookup(&self, name: &str) -> Option<Value> {
        if let Some(variable) = self.shell.get(name) {
            let value = variable.items.first();
            return self
                .spend_bytes(value.map_or(0, |value| value.text.len()))
                .then(|| value.cloned().unwrap_or_default());
        }
        Some(Value::new(match name {
            "HOME" | "USERPROFILE" => self.home(),
            "PWD" => return Some(Value::pattern(&*self.shell.cwd)),
            "USER" | "LOGNAME" | "USERNAME" => paths::name(self.home()),
            "TMPDIR" | "TMP" | "TEMP" | "RUNNER_TEMP" | "XDG_RUNTIME_DIR" => "/tmp",
            "XDG_CACHE_HOME" => return Some(Value::new(format!("{}/.cache", self.home()))),
            "XDG_CONFIG_HOME" => return Some(Value::new(format!("{}/.config", self.home()))),
            "CODEX_HOME" => return Some(Value::new(format!("{}/.codex", self.home()))),
            "CLAUDE_CONFIG_DIR" => return Some(Value::new(format!("{}/.claude", self.home()))),
            "CLAUDE_PROJECT_DIR" | "GITHUB_WORKSPACE" if self.place == Place::Local => self.disk.project.as_deref()?,
            "IFS" => " \t\n",
            "SHELL" | "BASH" | "0" => "/bin/bash",
            "$" | "!" | "RANDOM" | "BASHPID" | "PPID" | "UID" => "0…",
            _ => return None,
        }))
    }

    pub fn var(&self, name: &str) -> Value {
        self.lookup(name).unwrap_or_else(Value::unknown)
    }

    /// A variable that only the agent's environment could have set.
    pub(in crate::lower) fn inherited(&mut self, name: &str) -> Value {
        let is_secret = name.split('_').any(|word| among("SECRET TOKEN KEY PASSWORD PASS", word));
        let is_vendors = name.split('_').next().is_some_and(|vendor| among(VENDORS, vendor));
        let mut taint = Taint::NONE;
        if is_secret && is_vendors {
            taint |= Taint::ENVIRONMENT;
        }
        if is_secret && self.shell.has_secrets {
            taint |= Taint::LOADED;
        }
        if taint != Taint::NONE {
            name.clone_into(&mut self.last_secret);
        }
        Value::unknown().tainted(taint)
    }

    /// Sets a variable that child processes see too.
    pub fn set_var(&mut self, name: &str, value: Value) {
        self.put(name, Some(Variable { items: Rc::new(vec![value]), exported: true, sure: None }));
    }

    pub(in crate::lower) fn set_items(&mut self, name: &str, items: Vec<Value>) {
        let exported = self.shell.get(name).is_some_and(|old| old.exported);
        self.put(name, Some(Variable { items: Rc::new(items), exported, sure: None }));
    }

    pub(in crate::lower) fn items(&self, name: &str) -> Option<Rc<Vec<Value>>> {
        self.shell.get(name).map(|variable| Rc::clone(&variable.items))
    }

    /// Gives what the name held before.
    pub(super) fn put(&mut self, name: &str, variable: Option<Variable>) -> Option<Variable> {
        let shared = self.shell.variables.as_ref().filter(|variables| Rc::strong_count(variables) > 1);
        self.spend(shared.map_or(0, |variables| variables.len() / 8));
        let variables = Rc::make_mut(self.shell.variables.get_or_insert_default());
        match variable {
            Some(variable) => variables.insert(name.into(), variable),
            None => variables.remove(name),
        }
    }

    pub(super) fn define(&mut self, name: &str, body: &Rc<bash::Command>) {
        self.spend(self.shell.functions.as_ref().map_or(0, |functions| functions.len() / 8));
        let function = Function { body: Rc::clone(body), own_text: self.own_text };
        Rc::make_mut(self.shell.functions.get_or_insert_default()).insert(name.into(), function);
    }

    /// A new shell sees only what was exported.
    pub(super) fn forget_unexported(&mut self) {
        if let Some(variables) = &mut self.shell.variables {
            Rc::make_mut(variables).retain(|_, variable| variable.exported);
        }
        self.spend(self.shell.variables.as_ref().map_or(0, |variables| variables.len() / 8));
    }

    pub fn cd(&mut self, path: &Value) {
        self.shell.cwd = self.absolute(&path.text).into();
    }

    /// Follows something that may not happen. Of two paths that a variable could then hold, the riskier is kept.
    pub(super) fn maybe(&mut self, follow: impl FnOnce(&mut Self)) {
        let before = self.shell.clone();
        follow(self);
        let (Some(old), Some(new)) = (&before.variables, &self.shell.variables) else { return };
        if Rc::ptr_eq(old, new) || !self.spend(old.len() / 8) {
            return;
        }
        for (name, variable) in old.iter() {
            let Some(now) = self.items(name).filter(|now| !Rc::ptr_eq(now, &variable.items)) else { continue };
            if let ([old], [new]) = (variable.items.as_slice(), now.as_slice())
                && old.text.starts_with('/')
                && self.spend_bytes(old.text.len() + new.text.len())
                && self.reach_of(old) > self.reach_of(new).max(Reach::Project)
            {
                self.put(name, Some(Variable { sure: None, ..variable.clone() }));
            }
        }
    }
}
