//! What a call would do, apart from how it is spelled.

use serde::{Deserialize, Serialize};

macro_rules! effect_kinds {
    ($($variant:ident $name:literal $words:literal,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
        pub enum EffectKind {
            $(#[doc = $words] #[serde(rename = $name)] $variant,)*
        }

        impl EffectKind {
            pub const ALL: &[EffectKind] = &[$(EffectKind::$variant),*];

            /// The name used in policies.
            pub fn name(self) -> &'static str {
                match self { $(EffectKind::$variant => $name,)* }
            }

            /// Plain words for a person who has to decide.
            pub fn words(self) -> &'static str {
                match self { $(EffectKind::$variant => $words,)* }
            }
        }
    };
}

effect_kinds! {
    FsRead "fs.read" "Reads a file",
    FsWrite "fs.write" "Writes a file",
    FsDelete "fs.delete" "Deletes a file",
    FsDeleteTree "fs.delete_tree" "Deletes a folder and everything in it",
    FsOverwrite "fs.overwrite" "Destroys what a file or folder holds",
    FsPermissions "fs.permissions" "Changes who owns or may use files",
    DiskWipe "disk.wipe" "Erases a disk or volume",
    ForkBomb "system.fork_bomb" "Starts processes until the machine stops",
    SystemDisrupt "system.disrupt" "Stops or reconfigures the machine",
    GitPush "git.push" "Pushes commits",
    GitForcePush "git.force_push" "Overwrites a remote branch's history",
    GitLeasedPush "git.leased_push" "Overwrites a remote branch's history, if nobody else has pushed",
    GitDeleteBranch "git.delete_branch" "Deletes a branch or tag",
    GitDiscard "git.discard" "Discards uncommitted work",
    GitDestroyHistory "git.destroy_history" "Destroys a repository's history or its means of recovery",
    ForgeDestroy "forge.destroy" "Deletes or exposes a hosted repository or its settings",
    DbDestroy "db.destroy" "Destroys data in a database",
    InfraDestroy "infra.destroy" "Tears down a cloud, cluster, queue or backup resource",
    InfraApply "infra.apply" "Changes live infrastructure without review",
    ContainerDropData "container.drop_data" "Drops container volumes or state",
    PackagePublish "package.publish" "Publishes or withdraws a package",
    CodeDownloaded "code.downloaded" "Runs downloaded code",
    CodeDecoded "code.decoded" "Runs code that was hidden by encoding",
    CodeInline "code.inline" "Runs inline code",
    CodeUnread "code.unread" "Runs a script that could not be read",
    NetRequest "net.request" "Contacts a host",
    NetDelete "net.delete" "Deletes something through an API",
    NetRemoteShell "net.remote_shell" "Gives another machine a shell on this one",
    SecretUse "secret.use" "Uses a credential without showing it",
    SecretRead "secret.read" "Shows credentials to the model",
    SecretWrite "secret.write" "Changes a credential file",
    SecretSend "secret.send" "Sends credentials away",
    SecretPlaceholder "secret.placeholder" "Writes Byleave's placeholder in place of a secret",
    ShellInteractive "shell.interactive" "Opens a session whose later input no hook sees",
    AgentSettings "agent.settings" "Changes an agent's settings",
    ByleaveBypass "byleave.bypass" "Removes, disables or goes around Byleave",
    ByleaveAccess "byleave.access" "Touches Byleave's tokens, data or approval links",
    NotUnderstood "call.not_understood" "Could not be understood",
}

impl EffectKind {
    pub fn named(name: &str) -> Option<EffectKind> {
        EffectKind::ALL.iter().copied().find(|kind| kind.name() == name)
    }
}

/// Whose loss an effect would be.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Reach {
    /// Temp folders and caches.
    Scratch,
    /// Inside the project, but not the project itself.
    Project,
    /// The developer's own: a feature branch, a local database, the project itself or a path outside it.
    Own,
    /// The target could not be worked out.
    Unknown,
    /// Others depend on it: a main branch, another host, a database not known to be local.
    Shared,
    /// The root, a whole home, a system tree or a disk.
    Machine,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Effect {
    pub kind: EffectKind,
    /// An absolute path with `/` separators for files, the host for `net.*`, else a branch, table or resource.
    pub target: String,
    pub reach: Reach,
}

/// Byte offsets into the call's command or patch.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Span {
    pub start: usize,
    pub end: usize,
}

/// One command, file or host in a call. Each part is judged alone.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Part {
    /// For nested code, the span of the outer text that holds or runs it.
    pub span: Span,
    /// The expanded words of a command, wrappers included. Empty for a part that is no command.
    pub argv: Vec<String>,
    /// Where in `argv` each program's name stands: `[0, 1]` for `sudo kubectl delete`.
    #[serde(skip)]
    pub programs: Vec<usize>,
    /// For each of `argv`, its place in the call's text if it is written there literally, so it can be rewritten.
    #[serde(skip)]
    pub word_spans: Vec<Option<Span>>,
    /// The script that this part was read from, if it is not in the call's own text.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub script: Option<String>,
    /// Stretches of the call's text that this part only writes to a file, each with the file's path.
    #[serde(skip)]
    pub contents: Vec<(String, Span)>,
    #[serde(skip)]
    pub circumstances: Circumstances,
    pub effects: Vec<Effect>,
}

/// What a part's words do not show, and a rule about those words must know.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Circumstances {
    /// It runs in a folder of this machine that is not known to be in the project.
    pub is_elsewhere: bool,
    /// The call has set a variable that changes which code a program loads.
    pub is_tampered: bool,
    /// The branch that it checks out.
    pub switches_to: Option<String>,
    /// The positions of the effects of its output redirections, apart from those on scratch files.
    pub redirections: Vec<usize>,
}
