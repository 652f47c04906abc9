//! Notifications on the developer's desktop, since an agent shows nothing while its hook waits.

use std::process::{Command, Stdio};

const WINDOWS_BALLOON: &str = "Add-Type -AssemblyName System.Windows.Forms,System.Drawing; \
    $n = New-Object Windows.Forms.NotifyIcon -Property @{Icon = [Drawing.SystemIcons]::Shield; Visible = $true}; \
    $n.ShowBalloonTip(10000, 'Byleave', $env:BYLEAVE_NOTICE, 'Info'); Start-Sleep 10; $n.Dispose()";

/// Does not wait, and a machine without a desktop is no error. The text is never part of a script.
pub fn notify(text: &str) {
    let mut command;
    if cfg!(target_os = "macos") {
        command = Command::new("osascript");
        let script = "on run argv\ndisplay notification (item 1 of argv) with title \"Byleave\"\nend run";
        command.args(["-e", script, "--", text]);
    } else if cfg!(windows) {
        command = Command::new("powershell");
        command.args(["-NoProfile", "-Command", WINDOWS_BALLOON]).env("BYLEAVE_NOTICE", text);
    } else {
        // Notification servers read the body as markup, and notify-send reads backslash escapes.
        let body = text.replace('&', "&amp;").replace('<', "&lt;").replace('\\', "\\\\");
        command = Command::new("notify-send");
        command.args(["--app-name=Byleave", "--", "Byleave", &body]);
    }
    // An agent waits for the hook's pipes to close, so the child must not hold them.
    let _ = command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).spawn();
}
