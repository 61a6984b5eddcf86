//! Text from outside, made fit to show.

const LONGEST_MESSAGE: usize = 8192;

/// A Kind's text, made fit to show: bounded, and with nothing that steers a terminal.
pub fn clip(text: &str) -> String {
    let mut shown = String::new();
    for c in text.chars() {
        if shown.len() >= LONGEST_MESSAGE {
            shown.push('…');
            break;
        } else if c.is_control() && c != '\n' && c != '\t' {
            shown.extend(c.escape_default());
        } else {
            shown.push(c);
        }
    }
    shown
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn shown_text_is_bounded_and_inert() {
        assert_eq!(clip("a\x1b[2J\nb"), "a\\u{1b}[2J\nb");
        assert_eq!(clip(&"é".repeat(LONGEST_MESSAGE)), "é".repeat(LONGEST_MESSAGE / 2) + "…");
    }
}
