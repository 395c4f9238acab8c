//! A server's own words, fit for a condition.

/// One short line, without the request ids that differ at each attempt.
pub fn quote(text: &str) -> String {
    let is_id =
        |word: &&str| word.matches('-').count() == 4 && word.chars().filter(char::is_ascii_hexdigit).count() == 32;
    let line = text.lines().next().unwrap_or_default();
    let words: Vec<_> =
        line.split(" Trace ID:").take(1).flat_map(str::split_whitespace).filter(|it| !is_id(it)).collect();
    words.join(" ").chars().filter(|c| !c.is_control()).take(300).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_servers_words_read_the_same_at_each_attempt() {
        assert_eq!(
            super::quote("[0a1b2c3d-0a1b-0a1b-0a1b-0a1b2c3d4e5f]: Access\u{7} denied\nat 12:00"),
            "Access denied"
        );
        assert_eq!(super::quote(&"x".repeat(5000)).len(), 300);
    }
}
