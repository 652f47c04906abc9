//! Lists, pipelines and commands.

use std::rc::Rc;

use super::cursor::{Parsed, Parser, ends_word};
use super::{Arm, Command, Kind, Link, List, MAX_BYTES, Pipeline, Problem, Redirect, Target, Word};
use crate::Span;

const CLOSERS: [&str; 8] = ["}", "then", "fi", "do", "done", "elif", "else", "esac"];
const OPENERS: [&str; 8] = ["{", "if", "while", "until", "for", "select", "case", "[["];

fn alone(span: Span, kind: Kind) -> Pipeline {
    Pipeline {
        commands: vec![Command { span, kind, redirects: Vec::new() }],
        link: Link::Always,
        negated: false,
        background: false,
    }
}

impl Parser<'_> {
    /// Reads to the end, keeping the commands that came before any problem.
    pub(super) fn script(&mut self) -> List {
        let mut list = List::new();
        let read = if self.text.len() > MAX_BYTES { Err(Problem::TooLong) } else { self.list_into(&mut list) };
        if let Some(problem) = read.err().or(self.peek().map(|_| Problem::Unexpected)) {
            list.push(self.not_understood(problem, list.last()));
        }
        list
    }

    pub(super) fn not_understood(&mut self, problem: Problem, after: Option<&Pipeline>) -> Pipeline {
        let start = after.and_then(|pipeline| pipeline.commands.last()).map_or(0, |command| command.span.end);
        self.at = self.text.len();
        alone(self.span_from(start), Kind::NotUnderstood(problem))
    }

    pub(super) fn list(&mut self) -> Parsed<List> {
        let mut list = List::new();
        self.deeper(|parser| parser.list_into(&mut list))?;
        Ok(list)
    }

    fn body(&mut self) -> Parsed<List> {
        Some(self.list()?).filter(|list| !list.is_empty()).ok_or(Problem::Unexpected)
    }

    fn body_until(&mut self, keyword: &'static str) -> Parsed<List> {
        let body = self.body()?;
        self.expect_keyword(keyword)?;
        Ok(body)
    }

    fn at_list_end(&mut self) -> bool {
        match self.peek() {
            None | Some(b')' | b';') => true,
            Some(b'}' | b't' | b'f' | b'd' | b'e') => CLOSERS.iter().any(|closer| self.at_keyword(closer)),
            Some(_) => false,
        }
    }

    fn at_arm_end(&self) -> bool {
        self.ahead(";;").or(self.ahead(";&")).is_some()
    }

    fn list_into(&mut self, list: &mut List) -> Parsed<()> {
        loop {
            self.skip_lines()?;
            if self.at_list_end() {
                return Ok(());
            }
            let mut link = Link::Always;
            loop {
                let (commands, negated) = self.pipeline()?;
                let next_is_fallback = self.eat("||");
                let continues = next_is_fallback || self.eat("&&");
                let background = !continues && self.eat("&");
                list.push(Pipeline { commands, link, negated, background });
                if continues {
                    link = if next_is_fallback { Link::Or } else { Link::And };
                    self.skip_lines()?;
                } else if background || self.peek() == Some(b'\n') || !self.at_arm_end() && self.eat(";") {
                    break;
                } else {
                    return if self.at_list_end() { Ok(()) } else { Err(Problem::Unexpected) };
                }
            }
        }
    }

    /// `time` with any flag but `-p` is the program, which the caller sees as a word.
    fn eat_pipeline_prefix(&mut self, negated: &mut bool) -> bool {
        let start = self.at;
        if self.eat_keyword("time") {
            self.skip_blanks();
            self.eat_keyword("-p");
            self.skip_blanks();
            if self.peek() == Some(b'-') {
                self.at = start;
            }
        } else {
            *negated ^= self.eat_keyword("!");
        }
        let found = self.at > start;
        self.skip_blanks();
        found
    }

    /// Also says whether it is negated.
    fn pipeline(&mut self) -> Parsed<(Vec<Command>, bool)> {
        let mut negated = false;
        let mut commands = Vec::with_capacity(1);
        while self.eat_pipeline_prefix(&mut negated) {
            if matches!(self.peek(), None | Some(b'\n' | b';' | b')')) {
                return Ok((commands, negated));
            }
        }
        loop {
            commands.push(self.command()?);
            self.skip_blanks();
            if self.ahead("||").is_some() || !(self.eat("|&") || self.eat("|")) {
                return Ok((commands, negated));
            }
            self.skip_lines()?;
        }
    }

    fn at_compound(&mut self) -> bool {
        self.peek() == Some(b'(') || OPENERS.iter().any(|opener| self.at_keyword(opener))
    }

    fn command(&mut self) -> Parsed<Command> {
        if self.at_list_end() {
            return Err(Problem::Unexpected);
        }
        let start = self.at;
        let kind = if self.at_compound() {
            self.compound()?
        } else if self.eat_keyword("function") {
            self.skip_blanks();
            let name = self.required_word()?;
            self.eat_empty_parentheses();
            self.function(&name)?
        } else if self.eat_keyword("coproc") {
            return self.deeper(Self::coprocess);
        } else {
            return self.simple();
        };
        let mut command = Command { span: self.span_from(start), kind, redirects: Vec::new() };
        self.skip_blanks();
        while let Some(redirect) = self.redirect()? {
            command.redirects.push(redirect);
            command.span = self.span_from(start);
            self.skip_blanks();
        }
        Ok(command)
    }

    fn coprocess(&mut self) -> Parsed<Command> {
        self.skip_blanks();
        let start = self.at;
        if !self.at_compound() && self.peek().is_some_and(|byte| byte.is_ascii_alphabetic() || byte == b'_') {
            self.run(|byte| byte.is_ascii() && !byte.is_ascii_alphanumeric() && byte != b'_');
            self.skip_spaces();
            if !self.at_compound() {
                self.at = start;
            }
        }
        self.command()
    }

    fn eat_empty_parentheses(&mut self) -> bool {
        let start = self.at;
        self.skip_spaces();
        let found = self.eat("(") && {
            self.skip_spaces();
            self.eat(")")
        };
        if !found {
            self.at = start;
        }
        found
    }

    fn function(&mut self, name: &Word) -> Parsed<Kind> {
        self.skip_lines()?;
        if !self.at_compound() {
            return Err(Problem::Missing("{"));
        }
        Ok(Kind::Function { name: name.bare().unwrap_or_default().into(), body: Rc::new(self.command()?) })
    }

    fn simple(&mut self) -> Parsed<Command> {
        let start = self.at;
        let (mut assignments, mut words, mut redirects) = (Vec::new(), Vec::<Word>::new(), Vec::new());
        let mut span = None;
        loop {
            if let Some(redirect) = self.redirect()? {
                redirects.push(redirect);
            } else if let Some(word) = self.word()? {
                if words.is_empty() && word.is_assignment() {
                    assignments.push(word);
                } else if span.is_none() && self.eat_empty_parentheses() {
                    let kind = self.function(&word)?;
                    return Ok(Command { span: self.span_from(start), kind, redirects });
                } else {
                    words.push(word);
                }
            } else {
                let span = span.ok_or(Problem::Unexpected)?;
                return Ok(Command { span, kind: Kind::Simple { assignments, words }, redirects });
            }
            span = Some(self.span_from(start));
            self.skip_blanks();
        }
    }

    fn descriptor(&mut self) -> Option<u32> {
        let rest = self.rest();
        let (length, descriptor) = match rest.strip_prefix('{') {
            Some(name) => {
                let length = name.bytes().position(|byte| !byte.is_ascii_alphanumeric() && byte != b'_')?;
                (name.as_bytes().get(length) == Some(&b'}') && length > 0).then_some((length + 2, 10))?
            }
            None => {
                let length = rest.bytes().position(|byte| !byte.is_ascii_digit())?;
                (length, rest.get(..length)?.parse().ok()?)
            }
        };
        matches!(self.byte(self.at + length), Some(b'<' | b'>')).then(|| {
            self.at += length;
            descriptor
        })
    }

    fn redirect(&mut self) -> Parsed<Option<Redirect>> {
        type Operator = (&'static str, fn(Word) -> Target);
        const OPERATORS: [Operator; 10] = [
            ("<<<", Target::HereString),
            ("<&", Target::CopyInput),
            ("<>", Target::ReadWrite),
            ("<", Target::Read),
            (">>", Target::Append),
            (">&", Target::CopyOutput),
            (">|", Target::Write),
            (">", Target::Write),
            ("&>>", Target::Append),
            ("&>", Target::Write),
        ];
        if !matches!(self.peek(), Some(b'<' | b'>' | b'&' | b'{' | b'0'..=b'9')) {
            return Ok(None);
        }
        let start = self.at;
        let descriptor = self.descriptor();
        if self.ahead("<<<").is_none() && self.eat("<<") {
            return Ok(Some(Redirect { descriptor, target: self.heredoc()? }));
        }
        if !self.at_process()
            && let Some((_, target)) = OPERATORS.iter().find(|(operator, _)| self.eat(operator))
        {
            self.skip_blanks();
            return Ok(Some(Redirect { descriptor, target: target(self.required_word()?) }));
        }
        self.at = start;
        Ok(None)
    }

    fn compound(&mut self) -> Parsed<Kind> {
        if let Some(expression) = self.arithmetic()? {
            Ok(Kind::Test(vec![expression]))
        } else if self.eat("(") {
            let body = self.body()?;
            self.expect(")").map(|()| Kind::Subshell(body))
        } else if self.eat("{") {
            self.body_until("}").map(Kind::Group)
        } else if self.eat("if") {
            self.branches()
        } else if self.eat("while") {
            Ok(Kind::Loop { condition: self.body_until("do")?, body: self.body_until("done")? })
        } else if self.eat("until") {
            let mut condition = self.body_until("do")?;
            condition.iter_mut().for_each(|pipeline| pipeline.negated ^= true);
            Ok(Kind::Loop { condition, body: self.body_until("done")? })
        } else if self.eat("for") || self.eat("select") {
            self.for_loop()
        } else if self.eat("case") {
            self.case()
        } else {
            self.expect("[[")?;
            self.test()
        }
    }

    fn branches(&mut self) -> Parsed<Kind> {
        let mut branches = vec![(self.body_until("then")?, self.body()?)];
        while self.eat_keyword("elif") {
            branches.push((self.body_until("then")?, self.body()?));
        }
        if self.eat_keyword("else") {
            branches.push((List::new(), self.body()?));
        }
        self.expect_keyword("fi").map(|()| Kind::If(branches))
    }

    fn for_loop(&mut self) -> Parsed<Kind> {
        self.skip_blanks();
        let start = self.at;
        if let Some(expression) = self.arithmetic()? {
            let condition = vec![alone(self.span_from(start), Kind::Test(vec![expression]))];
            return Ok(Kind::Loop { condition, body: self.loop_body()? });
        }
        let name = self.required_word()?.bare().unwrap_or_default().into();
        self.skip_lines()?;
        let mut words = None;
        if self.eat_keyword("in") {
            let words = words.insert(Vec::new());
            self.skip_blanks();
            while let Some(word) = self.word()? {
                words.push(word);
                self.skip_blanks();
            }
        }
        Ok(Kind::For { name, words, body: self.loop_body()? })
    }

    fn loop_body(&mut self) -> Parsed<List> {
        self.skip_blanks();
        self.eat(";");
        self.skip_lines()?;
        if self.eat_keyword("{") {
            return self.body_until("}");
        }
        self.expect_keyword("do")?;
        self.body_until("done")
    }

    fn case(&mut self) -> Parsed<Kind> {
        self.skip_blanks();
        let subject = self.required_word()?;
        self.skip_lines()?;
        self.expect_keyword("in")?;
        let mut arms = Vec::new();
        loop {
            self.skip_lines()?;
            if self.at_keyword("esac") {
                break;
            }
            self.eat("(");
            let mut patterns = Vec::new();
            while patterns.is_empty() || self.eat("|") {
                self.skip_blanks();
                patterns.push(self.required_word()?);
                self.skip_blanks();
            }
            self.expect(")")?;
            let body = self.list()?;
            let falls_through = self.eat(";;&") || self.eat(";&");
            arms.push(Arm { patterns, body, falls_through });
            if !falls_through && !self.eat(";;") {
                break;
            }
        }
        self.expect_keyword("esac").map(|()| Kind::Case { subject, arms })
    }

    /// Only the words matter, so operators and a regular expression's brackets are stepped over.
    fn test(&mut self) -> Parsed<Kind> {
        let mut words = Vec::new();
        loop {
            self.skip_spaces();
            if self.eat_keyword("]]") {
                return Ok(Kind::Test(words));
            } else if self.peek() == Some(b'\n') {
                self.skip_lines()?;
            } else if let Some(word) = self.word()? {
                words.push(word);
            } else if self.peek().is_some_and(ends_word) {
                self.at += 1;
            } else {
                return Err(Problem::Missing("]]"));
            }
        }
    }
}
