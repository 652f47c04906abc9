//! Hostile input is held, within a small stack and without a blow-up in work or memory.

use byleave_engine::{Action, Call, EffectKind, FactSheet, Part, lower};

const PROJECT: &str = FactSheet::EXAMPLE_PROJECT;

fn on_a_small_stack(call: Call) -> Vec<Part> {
    let thread = std::thread::Builder::new().stack_size(2 * 1024 * 1024);
    thread.spawn(move || lower::parts(&call, &FactSheet::example())).unwrap().join().unwrap()
}

fn is_understood(command: &str) -> bool {
    let parts = on_a_small_stack(Call::shell(command, PROJECT));
    parts.iter().flat_map(|part| &part.effects).all(|effect| effect.kind != EffectKind::NotUnderstood)
}

#[test]
fn deep_nesting_is_not_understood() {
    #[rustfmt::skip]
    let pairs = [
        ("$(", ""), ("$(", ")"), ("( ", " )"), ("{ ", "; }"), ("${x:-", "}"), ("\"$(", ")\""), ("$((", "))"), ("((a) ; ", " )"),
        ("$[", "]"), ("if a; then ", "; fi"), ("case a in a) ", ";; esac"), ("a=(", ")"), ("cat <(", ")"), ("coproc ", ""),
        ("f() { ", "; }"), ("sudo ", ""), ("eval ", ""), ("xargs ", ""), ("ssh h ", ""), ("find -exec ", ""), ("npx ", ""),
        ("docker exec c ", ""), ("uv run ", ""), ("git submodule foreach ", ""), ("cat <<E\n$(", ")"),
    ];
    for (open, close) in pairs {
        for depth in [200, 20_000] {
            assert!(!is_understood(&format!("ls; {}ls{}", open.repeat(depth), close.repeat(depth))), "{open}");
        }
    }
}

#[test]
fn nesting_through_functions_shares_one_limit() {
    let functions: String = (0..100)
        .map(|n| format!("f{n}() {{ {}f{}{}; }};", "a \"${x:-$(".repeat(15), n + 1, ")}\"".repeat(15)))
        .collect();
    assert!(!is_understood(&format!("{functions} f0")));
}

#[test]
fn text_that_multiplies_is_not_understood() {
    let bombs = [
        format!("a=xx; {}", "a=$a$a; ".repeat(64)),
        format!("a=(x); {}", "a+=(\"${a[@]}\"); ".repeat(64)),
        format!("IFS={}; a=b; {}", "x".repeat(1_000_000), "echo $a; ".repeat(5_000)),
        format!("echo {} | xargs -I% echo {}", "x".repeat(1_000_000), "%%%% ".repeat(5_000)),
        format!("cp {}", "-a b ".repeat(30_000)),
        format!("echo x > f; {}", "cat f f >> f; ".repeat(64)),
        format!("echo {}", "{a,b}".repeat(64)),
        format!("{}ls{}", "for a in 1 2 3 4; do ".repeat(20), "; done".repeat(20)),
        format!("echo {{}}{{}}{}", " | xargs -I{} echo {}{}{}{}".repeat(64)),
        "a;".repeat(1_000_000),
    ];
    for bomb in bombs {
        assert!(!is_understood(&bomb), "{}", &bomb[..60]);
    }
}

#[test]
fn long_but_plain_input_is_understood() {
    let line = "a line of an ordinary file, with $dollars and 'quotes'\n";
    assert!(is_understood(&format!("cat > big.txt <<'E'\n{}E", line.repeat(100_000))));
    assert!(is_understood(&("true &&\n".repeat(5_000) + "ls")));
    let text = format!("*** Begin Patch\n*** Add File: big.txt\n{}*** End Patch", format!("+{line}").repeat(100_000));
    assert!(is_understood(&format!("apply_patch <<'E'\n{text}\nE")));
    let parts = on_a_small_stack(Call::new("apply_patch", Action::Patch { text }, PROJECT));
    let kinds: Vec<_> = parts.iter().flat_map(|part| &part.effects).map(|effect| effect.kind).collect();
    assert_eq!(kinds, [EffectKind::FsWrite]);
}

#[test]
fn spliced_cases_never_panic_and_their_spans_stay_in_the_text() {
    let folder = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/cases");
    let mut files: Vec<_> = folder.read_dir().unwrap().map(|file| file.unwrap().path()).collect();
    files.sort();
    let cases: Vec<_> = files.iter().flat_map(|file| crate::cases::read(file)).collect();
    let mut random = fastrand::Rng::with_seed(7);
    for _ in 0..8_000 {
        let (first, second) = (random.choice(&cases).unwrap(), random.choice(&cases).unwrap());
        let head = &first.text[..first.text.floor_char_boundary(random.usize(..=first.text.len()))];
        let tail = &second.text[second.text.floor_char_boundary(random.usize(..=second.text.len()))..];
        let text = format!("{head}{}{tail}", random.choice(["", "", " ", "é", "…", "$x", "\\"]).unwrap());
        for part in lower::parts(&Call::shell(&text, PROJECT), &first.facts) {
            let spans = part.word_spans.iter().flatten().chain([&part.span]);
            assert!(spans.into_iter().all(|span| text.get(span.start..span.end).is_some()), "{text}");
        }
    }
}
