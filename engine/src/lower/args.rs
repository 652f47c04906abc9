//! Flags and operands as getopt reads them: bundled, abbreviated, after operands, and ended by `--`.

use super::Value;

/// Whether `word` is in a list separated by spaces.
pub fn among(list: &str, word: &str) -> bool {
    entries(list, "", word).any(|entry| entry == word)
}

/// The entries that start with `dashes` and then as `word` does, without the dashes. Faster than splitting the list.
fn entries<'a>(list: &'a str, dashes: &str, word: &str) -> impl Iterator<Item = &'a str> {
    let first = word.bytes().next().unwrap_or(0);
    memchr::memchr_iter(first, list.as_bytes()).filter_map(move |at| {
        let (before, rest) = list.split_at_checked(at)?;
        before.strip_suffix(dashes).filter(|earlier| earlier.is_empty() || earlier.ends_with(' '))?;
        rest.get(..rest.bytes().position(|byte| byte == b' ').unwrap_or(rest.len()))
    })
}

#[derive(Debug)]
struct Flag<'a> {
    /// Without its dashes.
    name: &'a str,
    long: bool,
    /// The word that holds the flag's value, and the value.
    value: Option<(&'a Value, &'a str)>,
}

impl Flag<'_> {
    fn is_any(&self, names: &str) -> bool {
        listed(names, self.name, self.long)
    }
}

/// `names` is spelled like `-r -R --recursive`. A `|` in `--rec|ursive` marks the shortest abbreviation that counts.
fn listed(names: &str, name: &str, long: bool) -> bool {
    entries(names, if long { "--" } else { "-" }, name).any(|entry| match entry.split_once('|') {
        Some((least, rest)) => name.strip_prefix(least).is_some_and(|more| rest.starts_with(more)),
        None => entry == name,
    })
}

#[derive(Debug, Default)]
pub struct Args<'a> {
    flags: Vec<Flag<'a>>,
    pub operands: Vec<&'a Value>,
    /// How many operands came before `--`, if it was given.
    pub dashes: Option<usize>,
}

impl<'a> Args<'a> {
    /// `valued` lists the flags that take a value, like `-o --output`.
    pub fn parse(words: &'a [Value], valued: &str) -> Args<'a> {
        let mut args = Args::default();
        let mut rest = args.read_flags(words, valued);
        while let (None, Some((operand, after))) = (args.dashes, rest.split_first()) {
            args.operands.push(operand);
            rest = args.read_flags(after, valued);
        }
        args.operands.extend(rest);
        args
    }

    /// The flags before the first operand, and the words from there on: a wrapper's command, or a verb and its own.
    pub fn leading(words: &'a [Value], valued: &str) -> (Args<'a>, &'a [Value]) {
        let mut args = Args::default();
        let rest = args.read_flags(words, valued);
        (args, rest)
    }

    fn read_flags(&mut self, mut words: &'a [Value], valued: &str) -> &'a [Value] {
        while let Some((word, after)) = words.split_first() {
            let Some(body) = word.text.strip_prefix('-').filter(|body| !body.is_empty()) else { break };
            words = after;
            let mut next = || words.split_off_first().map(|word| (word, word.as_str()));
            if body == "-" {
                self.dashes = Some(self.operands.len());
                break;
            } else if let Some(long) = body.strip_prefix('-') {
                let (name, value) = match long.split_once('=') {
                    Some((name, value)) => (name, Some((word, value))),
                    None => (long, if listed(valued, long, true) { next() } else { None }),
                };
                self.flags.push(Flag { name, long: true, value });
            } else {
                let mut seen = 0_u128;
                for (at, letter) in body.char_indices().take_while(|(_, letter)| letter.is_ascii_graphic()) {
                    let (name, attached) = body[at..].split_at(1);
                    if listed(valued, name, false) {
                        let value = if attached.is_empty() { next() } else { Some((word, attached)) };
                        self.flags.push(Flag { name, long: false, value });
                        break;
                    }
                    let bit = 1 << u32::from(letter);
                    if seen & bit == 0 {
                        self.flags.push(Flag { name, long: false, value: None });
                    }
                    seen |= bit;
                }
            }
        }
        words
    }

    pub fn has(&self, names: &str) -> bool {
        self.flags.iter().any(|flag| flag.is_any(names))
    }

    /// Whether one of `names` is given, and not undone by a later one of `opposites`.
    pub fn has_unless(&self, names: &str, opposites: &str) -> bool {
        let last = self.flags.iter().rfind(|flag| flag.is_any(names) || flag.is_any(opposites));
        last.is_some_and(|flag| flag.is_any(names))
    }

    pub fn values(&self, names: &str) -> impl Iterator<Item = Value> {
        let flags = self.flags.iter().filter(move |flag| flag.is_any(names));
        flags.filter_map(|flag| flag.value.map(|(word, text)| word.with_text(text)))
    }

    /// The last value given.
    pub fn value(&self, names: &str) -> Option<Value> {
        self.values(names).last()
    }

    /// An operand's text, or nothing.
    pub fn operand(&self, index: usize) -> &'a str {
        self.operands.get(index).map_or("", |operand| operand.as_str())
    }
}
