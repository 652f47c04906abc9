//! Calls go in, and parts or verdicts come out. No command here is ever run.

mod cases;
mod limits;
mod parser;
mod parts;

use std::path::Path;

use byleave_engine::policy::Policy;

#[test]
fn every_labelled_case_gets_its_verdict() {
    let policy = Policy::default();
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/cases");
    let cases: Vec<_> = folder.read_dir().unwrap().flat_map(|file| cases::read(&file.unwrap().path())).collect();
    let faults: Vec<_> = cases.iter().filter_map(|case| case.fault(&policy)).collect();
    assert!(cases.len() > 500, "only {} cases were found", cases.len());
    assert!(faults.is_empty(), "{} of {} are wrong:\n{}", faults.len(), cases.len(), faults.join("\n"));
}
