//! Notices PowerShell or cmd text in a call that claims to be bash.

use crate::Dialect;
use crate::programs::listed;

const VERBS: &str = "Add Clear ConvertFrom ConvertTo Copy Disable Enable Export ForEach Format Get Import Initialize \
    Install Invoke Move New Out Publish Remove Rename Reset Restart Select Set Start Stop Test Uninstall Unregister \
    Where Write";
/// Only PowerShell has these, so they count in any letter case.
const POWERSHELL_ONLY: &str = "iex irm iwr ri gci icm saps remove-item get-childitem get-content set-content \
    clear-content invoke-expression invoke-webrequest invoke-restmethod start-process";

/// Looks at the start of each command, outside quotes and up to the first heredoc.
pub fn dialect_of(text: &str) -> Dialect {
    let bytes = text.as_bytes();
    let mut program = "";
    let mut windows_path = false;
    let mut at = 0;
    while let Some(&byte) = bytes.get(at) {
        let rest = text.get(at..).unwrap_or_default();
        at += match byte {
            b'<' if rest.starts_with("<<") => break,
            b'#' => rest.find('\n').unwrap_or(rest.len()),
            b';' | b'|' | b'&' | b'\n' | b'(' | b'{' => {
                program = "";
                1
            }
            b' ' | b'\t' | b'\r' | b')' => 1,
            _ => {
                let word = rest.get(..word_length(rest.as_bytes())).unwrap_or(rest);
                let after = rest.get(word.len()..).unwrap_or_default();
                if word.starts_with("\"$(") && word.contains("<<") {
                    break;
                }
                if let Some(dialect) =
                    if program.is_empty() { by_program(word, after) } else { by_argument(program, word) }
                {
                    return dialect;
                }
                windows_path |= matches!(word.as_bytes(), [b'A'..=b'Z' | b'a'..=b'z', b':', b'\\', ..]);
                program = if program.is_empty() { word } else { program };
                word.len().max(1)
            }
        };
    }
    if windows_path { Dialect::Powershell } else { Dialect::Bash }
}

fn word_length(bytes: &[u8]) -> usize {
    let mut quote = None;
    let mut escaped = false;
    let end = bytes.iter().position(|&byte| {
        match (quote, byte) {
            _ if escaped => escaped = false,
            (None | Some(b'"'), b'\\') => escaped = true,
            (None, b'"' | b'\'') => quote = Some(byte),
            (None, b' ' | b'\t' | b'\r' | b'\n' | b';' | b'|' | b'&' | b'(' | b')' | b'<') => return true,
            (Some(open), _) if open == byte => quote = None,
            _ => {}
        }
        false
    });
    end.unwrap_or(bytes.len())
}

fn by_program(word: &str, after: &str) -> Option<Dialect> {
    let is_cmdlet = word.split_once('-').is_some_and(|(verb, noun)| {
        noun.starts_with(|c: char| c.is_ascii_uppercase()) && VERBS.split(' ').any(|known| known == verb)
    });
    let is_type = word.starts_with('[') && word.contains("]::");
    let assigns = word.starts_with('$') && (after.starts_with(" = ") || word.contains('=')) && !word.starts_with("${");
    let may_be_alias = word.starts_with(['i', 'I', 'r', 'R', 'g', 'G', 's', 'S', 'c']) && word != "git";
    (is_cmdlet || is_type || assigns || (may_be_alias && listed(POWERSHELL_ONLY, word))).then_some(Dialect::Powershell)
}

fn by_argument(program: &str, word: &str) -> Option<Dialect> {
    let unquoted = word.trim_start_matches('"');
    let is_launcher = |names| listed(names, program.trim_end_matches(".exe"));
    match unquoted.as_bytes() {
        [b'/', letter] | [b'/', letter, b'/', _, ..] if letter.is_ascii_alphabetic() => {
            is_launcher("cmd del erase rd rmdir").then_some(Dialect::Cmd)
        }
        [b'%', b'A'..=b'Z' | b'a'..=b'z', ..] => {
            is_launcher("del erase rd rmdir type copy move").then_some(Dialect::Cmd)
        }
        [b'$', b'e' | b'E', b'n', b'v', b':', ..] => Some(Dialect::Powershell),
        [b'-', b'R' | b'F', b'e' | b'o', ..] => is_launcher("rm del rd rmdir erase").then_some(Dialect::Powershell),
        _ => None,
    }
}
