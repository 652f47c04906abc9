//! An imported `.rules` file decides as `codex execpolicy check` does.

use byleave_tests::{Machine, Ran, binary, tool};
use serde_json::Value;

const RULES: &str = r#"
# Reading is fine.
prefix_rule(pattern = ["hub", ["view", "list"]])
prefix_rule(
    pattern = [["hub", "lab"], "pr", ["merge", 'close']],
    decision = "prompt",
    justification = "Someone \"else\" reviews first.",
    match = ["hub pr merge 7", ["lab", "pr", "close", "two words"]],
    not_match = ["hub pr view"],
)
prefix_rule(["lab", "pr"], "allow")
prefix_rule(["lab", "pr", "close"], "forbidden", justification = """Never.""")
prefix_rule(pattern = ["hub", "view", r"a\d"], decision = "forbidden")
"#;

#[test]
fn imported_rules_agree_with_codex() {
    let machine = Machine::fresh();
    machine.write("team.rules", RULES);
    let byleave = |arguments: &[&str]| Ran::of(machine.command(binary("byleave")).args(arguments), &[]);
    machine.write("policy.toml", &byleave(&["policy", "import", "team.rules"]).success().stdout);
    byleave(&["policy", "test", "policy.toml"]).success();

    let tails = ["", "view", "list x", r"view a\d", "view ad", "pr", "pr merge", "pr close 7", "pr view", "merge pr"];
    for (program, tail) in ["hub", "lab"].into_iter().flat_map(|program| tails.map(|tail| (program, tail))) {
        let words: Vec<&str> = std::iter::once(program).chain(tail.split_whitespace()).collect();
        let mut codex = machine.command(tool("codex"));
        codex.args(["execpolicy", "check", "--rules", "team.rules", "--"]).args(&words);
        let theirs: Value = serde_json::from_str(&Ran::of(&mut codex, &[]).success().stdout).unwrap();
        let command = format!("'{}'", words.join("' '"));
        let ours = byleave(&["check", "--json", "--policy", "policy.toml", "--", &command]);
        let ours: Value = serde_json::from_str(&ours.stdout).unwrap();
        let expected = match theirs["decision"].as_str() {
            Some("forbidden") => "deny",
            Some("prompt") => "hold",
            _ => "allow",
        };
        assert_eq!(ours["decision"], expected, "{command}");
        let count = |list: &Value| list.as_array().map_or(0, Vec::len);
        assert_eq!(count(&ours["matches"]), count(&theirs["matchedRules"]), "{command}");
    }
}
