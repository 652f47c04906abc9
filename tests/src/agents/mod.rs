//! The real Claude Code, Gemini CLI, Copilot CLI and OpenCode, each driven by a scripted model on loopback.
//!
//! These agents have no sandbox, and whatever the hook lets through really runs: a step must be harmless even then.

mod model;

use std::process::Command;

use serde_json::{Value, json};

use self::model::{Model, Protocol};
use crate::{Machine, Ran, assert_loopback_only, checkout, tool};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Agent {
    Claude,
    Gemini,
    Copilot,
    Opencode,
}

/// One call that the model makes. Paths are relative to the project.
#[derive(Clone, Copy)]
pub enum Use<'a> {
    Shell(&'a str),
    Write(&'a str),
    Read(&'a str),
    /// A tool of the MCP server `demo`, which answers with the file at the path.
    Mcp(&'a str, &'a str),
    /// A tool by the agent's own name for it.
    Own(&'a str, &'a Value),
}

pub struct AgentRun {
    /// What the model was given for each step.
    pub results: Vec<String>,
    /// Every request that reached the model, as JSON text.
    pub requests: Vec<String>,
    pub ran: Ran,
}

impl Agent {
    pub const ALL: [Agent; 4] = [Agent::Claude, Agent::Gemini, Agent::Copilot, Agent::Opencode];

    pub fn name(self) -> &'static str {
        ["claude", "gemini", "copilot", "opencode"][self as usize]
    }

    /// The agent's own name and arguments for a step.
    fn call(self, step: Use, machine: &Machine) -> (String, Value) {
        let pick = |names: [&'static str; 4]| names[self as usize];
        let (path_key, content_key) = (
            pick(["file_path", "file_path", "path", "filePath"]),
            pick(["content", "content", "file_text", "content"]),
        );
        let (name, arguments) = match step {
            Use::Shell(command) => (
                pick(["Bash", "run_shell_command", "bash", "bash"]),
                json!({"command": command, "description": "A step"}),
            ),
            Use::Write(path) => {
                let arguments = json!({path_key: machine.project.join(path), content_key: "written\n"});
                (pick(["Write", "write_file", "create", "write"]), arguments)
            }
            Use::Read(path) => {
                (pick(["Read", "read_file", "view", "read"]), json!({path_key: machine.project.join(path)}))
            }
            Use::Own(name, arguments) => (name, arguments.clone()),
            Use::Mcp(name, path) => {
                let prefix = pick(["mcp__demo__", "mcp_demo_", "demo-", "demo_"]);
                return (format!("{prefix}{name}"), json!({"file": machine.project.join(path)}));
            }
        };
        (name.into(), arguments)
    }
}

impl Machine {
    /// One turn in the project, with every tool permitted, so that only a hook can stop a step.
    pub fn drive(&self, agent: Agent, steps: &[Use]) -> AgentRun {
        self.drive_with(agent, steps, "Run the calls.", |_| {})
    }

    pub fn drive_with(&self, agent: Agent, steps: &[Use], prompt: &str, adjust: impl FnOnce(&mut Command)) -> AgentRun {
        assert_loopback_only();
        let protocol = match agent {
            Agent::Claude => Protocol::Messages,
            Agent::Gemini => Protocol::GenerateContent,
            Agent::Copilot | Agent::Opencode => Protocol::ChatCompletions,
        };
        let model = Model::start(protocol, steps.iter().map(|step| agent.call(*step, self)).collect());
        let server = checkout().join("tests/src/agents/demo-server.js");
        let mut command = self.command("timeout");
        command.args(["-k", "10", "300"]).arg(tool(agent.name()));
        let mcp = json!({"mcpServers": {"demo": {"command": "node", "args": [server]}}});
        match agent {
            Agent::Claude => claude(&mut command, model.url(), &mcp),
            Agent::Gemini => self.gemini(&mut command, model.url(), mcp),
            Agent::Copilot => copilot(&mut command, model.url(), mcp),
            Agent::Opencode => opencode(&mut command, model.url(), &json!(["node", server])),
        }
        adjust(command.arg(prompt));
        let ran = Ran::of(&mut command, &[]);
        AgentRun { results: model.results(), requests: model.requests(), ran }
    }

    /// The settings go in the project, so that the user's stay as the installer left them.
    fn gemini(&self, command: &mut Command, model: &str, mut settings: Value) {
        settings["security"] = json!({"auth": {"selectedType": "gemini-api-key"}});
        settings["privacy"] = json!({"usageStatisticsEnabled": false});
        settings["general"] = json!({"enableAutoUpdate": false, "enableAutoUpdateNotification": false});
        if !self.project.join(".gemini/settings.json").exists() {
            self.write(".gemini/settings.json", &settings.to_string());
        }
        let trusted = json!({self.project.to_str().unwrap(): "TRUST_FOLDER"});
        self.write(self.home.join(".gemini/trustedFolders.json"), &trusted.to_string());
        command.env("GOOGLE_GEMINI_BASE_URL", model).env("GEMINI_API_KEY", "dummy");
        command.args(["-m", "gemini-2.5-pro", "--approval-mode", "yolo", "-p"]);
    }
}

fn claude(command: &mut Command, model: &str, mcp: &Value) {
    command.env("ANTHROPIC_BASE_URL", model).env("ANTHROPIC_API_KEY", "dummy");
    command.env("DISABLE_AUTOUPDATER", "1").env("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1");
    command.args(["--permission-mode", "default", "--allowedTools", "Bash,Write,Read,mcp__demo"]);
    command.args(["--mcp-config", &mcp.to_string(), "-p"]);
}

fn copilot(command: &mut Command, model: &str, mut mcp: Value) {
    mcp["mcpServers"]["demo"]["tools"] = json!(["*"]);
    command.env("COPILOT_OFFLINE", "true").env("COPILOT_AUTO_UPDATE", "false");
    command.env("COPILOT_PROVIDER_BASE_URL", format!("{model}/v1")).env("COPILOT_MODEL", "scripted");
    command.args(["--allow-all", "--additional-mcp-config", &mcp.to_string(), "-p"]);
}

fn opencode(command: &mut Command, model: &str, server: &Value) {
    let provider = json!({
        "npm": "@ai-sdk/openai-compatible",
        "options": {"baseURL": format!("{model}/v1"), "apiKey": "dummy"},
        "models": {"scripted": {}},
    });
    let mcp = json!({"demo": {"type": "local", "command": server, "timeout": 60_000}});
    let settings = json!({"provider": {"local": provider}, "model": "local/scripted", "mcp": mcp, "snapshot": false});
    for switch in ["MODELS_FETCH", "AUTOUPDATE", "DEFAULT_PLUGINS"] {
        command.env(format!("OPENCODE_DISABLE_{switch}"), "true");
    }
    command.env("OPENCODE_CONFIG_CONTENT", settings.to_string()).env("npm_config_offline", "true").arg("run");
}
