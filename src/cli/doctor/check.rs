//! One check and its result.

use serde::Serialize;

use crate::cli::output::{BAD, DOUBTFUL, GOOD, plain, styled};

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    Ok,
    Skipped,
    Warning,
    Failed,
}

#[derive(Debug, Serialize)]
pub struct Check {
    pub check: &'static str,
    pub result: Verdict,
    pub message: String,
}

pub fn check(check: &'static str, result: Verdict, message: impl Into<String>) -> Check {
    Check { check, result, message: message.into() }
}

pub fn line(Check { check, result, message }: &Check) -> String {
    let verdict = match result {
        Verdict::Ok => styled(GOOD, "ok     "),
        Verdict::Skipped => "skipped".into(),
        Verdict::Warning => styled(DOUBTFUL, "warning"),
        Verdict::Failed => styled(BAD, "failed "),
    };
    format!("{verdict}  {check:11}  {}\n", plain(message))
}
