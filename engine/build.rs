//! Packs the program tables into one text and a sorted index of plain numbers, so that a fresh process can look a
//! program up without parsing, allocating or relocating anything.

use std::collections::BTreeMap;
use std::error::Error;
use std::fmt::Write;
use std::path::PathBuf;
use std::{env, fs};

const TABLES: &str = "src/programs/tables";

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed={TABLES}");
    let mut files = fs::read_dir(TABLES)?.map(|file| Ok(file?.path())).collect::<std::io::Result<Vec<_>>>()?;
    files.sort();

    let mut packed = String::new();
    let mut entries = BTreeMap::new();
    for file in files {
        let text = fs::read_to_string(&file)?.replace("\r\n", "\n").replace("|\n  ", "|").replace("\n  ", " ");
        for entry in format!("\n{text}").split("\nprogram ").skip(1) {
            let (names, body) = entry.split_once('\n').unwrap_or((entry, ""));
            let start = packed.len();
            let is_rule =
                |line: &&str| !line.is_empty() && !["#", "stop ", "pass "].iter().any(|s| line.starts_with(s));
            for line in body.lines().filter(is_rule) {
                writeln!(packed, "{line}")?;
            }
            for name in names.split_whitespace() {
                if entries.insert(name.to_ascii_lowercase(), (start, packed.len())).is_some() {
                    return Err(format!("{}: `{name}` has a second entry", file.display()).into());
                }
            }
        }
    }

    let mut index = Vec::new();
    for (name, (start, end)) in entries {
        index.push([packed.len(), packed.len() + name.len(), start, end]);
        packed.push_str(&name);
    }
    let out = PathBuf::from(env::var("OUT_DIR")?);
    fs::write(out.join("programs.txt"), packed)?;
    fs::write(out.join("programs.rs"), format!("&{index:?}"))?;
    Ok(())
}
