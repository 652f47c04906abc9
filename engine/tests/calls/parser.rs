//! The parser against bash, which only checks syntax here, and against the rable crate.

use std::io::Write;
use std::process::{Command, Stdio};

use byleave_engine::{Call, EffectKind, FactSheet, lower};
use fastrand::Rng;

/// `C` is a list, `W` a word, and `N` a numbered command that must be found.
#[rustfmt::skip]
const COMMANDS: &[&str] = &[
    "N W", "N W W", "v=W N", "N >W", "2>&1 N W", "N <<<W", "N | N", "N |& N W", "N && C", "N ||\nC", "C; C", "C\nC",
    "N & C", "! N", "time N", "( C )", "{ C; }", "{ C\n} >W", "if C; then C; fi", "if C\nthen C; elif C; then C; else C; fi",
    "while C; do C; done", "until C; do C; done <W", "for v in W W; do C; done", "for ((i=0; i<2; i++)); do C; done",
    "case W in a|b) C;; (c) C;& *) C\nesac", "[[ W == W && -n W ]]", "(( 1 + $(N) ))", "v=(W W)", "N \\\n W",
    "{ N # ) ' \"\n}", "{ N <<E\n  $(N) `N` '\nE\n}", "{ N <<-'E' | N\n\t$(no) \"\n\tE\n}", "{ N <<A <<B; N\na\nA\n$(N)\nB\n}",
];
#[rustfmt::skip]
const WORDS: &[&str] = &[
    "a", "'b ) c'", "\"d ; e\"", "f\\ g", "$v", "${v}", "$'h\\'i'", "j#k", "{l,m}", "é", "$( C\n)", "\"$( C\n)\"", "`N`",
    "\"`N x`\"", "<( C\n)", "${v:-W}", "\"${v:-$(N)}\"", "${v/a/$(N)}", "${v[$(N)]}", "$((1 + $(N)))", "aW",
];

struct Writer {
    random: Rng,
    text: String,
    commands: usize,
}

impl Writer {
    fn script(seed: u64) -> Writer {
        let mut writer = Writer { random: Rng::with_seed(seed), text: String::new(), commands: 0 };
        writer.fill("C", 4);
        writer
    }

    fn fill(&mut self, template: &str, depth: usize) {
        for letter in template.chars() {
            match letter {
                'C' | 'W' => {
                    let choices = if letter == 'C' { COMMANDS } else { WORDS };
                    let choice = choices[self.random.usize(..if depth == 0 { 2 } else { choices.len() })];
                    self.fill(choice, depth.saturating_sub(1));
                }
                'N' => {
                    self.text += &format!("step{}", self.commands);
                    self.commands += 1;
                }
                _ => self.text.push(letter),
            }
        }
    }
}

fn bash_accepts(text: &str) -> bool {
    let mut bash = Command::new("bash");
    bash.arg("-n").env_clear().stdin(Stdio::piped()).stderr(Stdio::piped());
    let mut bash = bash.spawn().expect("bash is installed");
    bash.stdin.take().unwrap().write_all(text.as_bytes()).unwrap();
    // Bash reports some errors, such as those within `[[`, without failing.
    let output = bash.wait_with_output().unwrap();
    output.status.success() && output.stderr.is_empty()
}

/// The programs found, or nothing if any of the text was not understood.
fn programs(text: &str) -> Option<Vec<String>> {
    let parts = lower::parts(&Call::shell(text, FactSheet::EXAMPLE_PROJECT), &FactSheet::example());
    let is_understood =
        parts.iter().flat_map(|part| &part.effects).all(|effect| effect.kind != EffectKind::NotUnderstood);
    is_understood.then(|| parts.into_iter().filter_map(|part| part.argv.into_iter().next()).collect())
}

#[test]
fn every_command_of_a_script_that_bash_accepts_is_found() {
    let mut accepted = 0;
    for script in (0..400).map(Writer::script).filter(|script| bash_accepts(&script.text)) {
        accepted += 1;
        let found = programs(&script.text).unwrap_or_else(|| panic!("not understood:\n{}", script.text));
        for step in (0..script.commands).map(|number| format!("step{number}")) {
            assert!(found.contains(&step), "{step} was lost in:\n{}", script.text);
        }
        assert!(found.iter().all(|program| program.starts_with("step")), "text was read as code in:\n{}", script.text);
    }
    assert!(accepted > 350, "bash accepted only {accepted}");
}

#[test]
fn damaged_scripts_are_judged_as_bash_and_rable_both_judge_them() {
    let (mut accepted, mut refused) = (0, 0);
    for seed in 0..1500 {
        let Writer { mut text, mut random, .. } = Writer::script(seed);
        // Bash leaves the inside of these unchecked until it runs them, and we check only the words of `[[`.
        if text.len() > 200 || ["`", "<<", "[", "((", "${"].iter().any(|unchecked| text.contains(unchecked)) {
            continue;
        }
        let at = text.floor_char_boundary(random.usize(..text.len()));
        match char::from(*random.choice(b"  ;&|(){}'\"\\#\n").unwrap()) {
            ' ' => _ = text.remove(at),
            letter => text.insert(at, letter),
        }
        let is_valid = bash_accepts(&text);
        if is_valid == rable::parse(&text, false).is_ok() && !text.contains("((") && !text.contains("${") {
            assert_eq!(programs(&text).is_some(), is_valid, "seed {seed}:\n{text}");
            *(if is_valid { &mut accepted } else { &mut refused }) += 1;
        }
    }
    assert!(accepted > 100 && refused > 100, "{accepted} accepted and {refused} refused");
}
