//! Kubernetes' quantities, such as `250m` and `96Mi`.

const SUFFIXES: [(&str, f64); 15] = [
    ("Ki", (1_u64 << 10) as f64),
    ("Mi", (1_u64 << 20) as f64),
    ("Gi", (1_u64 << 30) as f64),
    ("Ti", (1_u64 << 40) as f64),
    ("Pi", (1_u64 << 50) as f64),
    ("Ei", (1_u64 << 60) as f64),
    ("n", 1e-9),
    ("u", 1e-6),
    ("m", 1e-3),
    ("k", 1e3),
    ("M", 1e6),
    ("G", 1e9),
    ("T", 1e12),
    ("P", 1e15),
    ("E", 1e18),
];

/// In cores or bytes.
pub fn parse(text: &str) -> Option<f64> {
    let text = text.trim();
    let suffixed = SUFFIXES.iter().find_map(|(suffix, factor)| Some((text.strip_suffix(suffix)?, *factor)));
    let (number, factor) = suffixed.unwrap_or((text, 1.0));
    Some(number.parse::<f64>().ok()? * factor).filter(|value| value.is_finite())
}

#[cfg(test)]
mod tests {
    #[test]
    fn every_notation_is_read() {
        for (text, value) in [("250m", 0.25), ("2", 2.0), ("1.5Gi", 1_610_612_736.0), ("1M", 1e6), ("12e3", 12_000.0)] {
            assert_eq!(super::parse(text), Some(value), "{text}");
        }
        assert_eq!(["", "Mi", "1 GB", "inf"].map(super::parse), [None; 4]);
    }
}
