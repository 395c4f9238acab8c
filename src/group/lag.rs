//! A partition's lag, from its offsets.

#[derive(Clone, Debug, Default, PartialEq)]
pub struct PartitionLag {
    pub start: Option<i64>,
    /// The high watermark.
    pub end: Option<i64>,
    pub commit: Option<i64>,
    /// Records that the group could read now. `None` when it is unknown, and then `error` says why.
    pub lag: Option<i64>,
    /// Records behind an open transaction, which a `ReadCommitted` group cannot read yet.
    pub blocked: i64,
    pub error: Option<String>,
}
