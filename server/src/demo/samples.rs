//! What the demo's people and agents do. The commands are data, and nothing here runs them.

use byleave_engine::Agent;

use crate::access::Role;

pub struct Person {
    pub email: &'static str,
    pub role: Role,
    pub team: &'static str,
    pub device: &'static str,
    pub agent: Agent,
    pub repository: &'static str,
}

const fn person(
    email: &'static str,
    role: Role,
    team: &'static str,
    device: &'static str,
    agent: Agent,
    repository: &'static str,
) -> Person {
    Person { email, role, team, device, agent, repository }
}

/// The first is the owner, as whom the visitor signs in.
pub const PEOPLE: [Person; 6] = [
    person("owner@sample.example", Role::Owner, "platform", "owner-laptop", Agent::Codex, "infra"),
    person("on-call@sample.example", Role::Approver, "platform", "on-call-laptop", Agent::Claude, "infra"),
    person("backend@sample.example", Role::Developer, "shop", "backend-laptop", Agent::Codex, "shop"),
    person("frontend@sample.example", Role::Developer, "shop", "frontend-laptop", Agent::Claude, "storefront"),
    person("data@sample.example", Role::Developer, "data", "data-workstation", Agent::Gemini, "warehouse"),
    person("mobile@sample.example", Role::Developer, "shop", "mobile-laptop", Agent::Copilot, "app"),
];

pub const POLICY: &str = r#"# The sample organization's policy. What it leaves out is as in the default.

[guards]
container-drop-data = "shadow" # until we know how often it would fire

[[rule]]
id = "cluster-changes"
decision = "hold"
reason = "Cluster changes need a second pair of eyes."
prefix = ["kubectl", ["apply", "rollout"]]
approvers = ["team:platform"]
match = ["kubectl apply -f deploy/shop.yaml"]
not_match = ["kubectl get pods"]

[[rule]]
id = "safer-force-push"
decision = "rewrite"
reason = "A lease keeps a force push from overwriting someone else's commits."
prefix = ["git", "push"]
replace = { "--force" = "--force-with-lease" }

[[rule]]
id = "no-merging"
decision = "deny"
reason = "People merge pull requests."
tool = "^mcp__github__merge_"
"#;

pub const EVERYDAY: &[&str] = &[
    "git status --short",
    "git diff --stat HEAD~1",
    "git log --oneline -n 20",
    "git add -A && git commit -m 'Handle an empty basket'",
    "git push origin feat/checkout",
    "rg -n 'fn total' src/",
    "sed -n '1,120p' src/basket.rs",
    "cargo test --workspace basket",
    "npm run lint -- --fix",
    "npm test -- --watch=false",
    "pytest -q tests/test_orders.py",
    "ls -la migrations",
    "rm -rf node_modules/.cache",
    "kubectl get pods -n shop",
    "terraform plan -out plan.bin",
    "docker compose up -d postgres",
    "curl -s https://api.sample.example/health",
    r#"mcp__github__list_issues {"repo": "shop", "state": "open"}"#,
];

/// The more often one is listed, the more often it happens.
pub const RISKY: &[&str] = &[
    "kubectl apply -f deploy/shop.yaml",
    "kubectl apply -f deploy/worker.yaml",
    "kubectl rollout restart deployment/shop",
    "git push --force origin feat/checkout",
    "git push --force origin feat/search",
    "git reset --hard origin/main",
    "git clean -fdx",
    "cat .env",
    "docker compose down --volumes",
    "terraform apply -auto-approve",
    "rm -rf ~/",
    r#"mcp__github__merge_pull_request {"repo": "shop", "number": 412}"#,
];

/// Still waiting for the visitor, each with the index of who asked.
pub const WAITING: [(usize, &str); 3] = [
    (4, "psql -h db.sample.example -c 'DROP TABLE orders_2025'"),
    (3, "npm run build && npm publish --access public"),
    (2, "git fetch origin && git push -f origin main"),
];
