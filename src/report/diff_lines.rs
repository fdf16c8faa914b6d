//! Shortens the long lines of a diff to the part that differs, since a terminal wraps them into a wall of text.

use crate::model::text::shorten_at_word;

/// A line of up to this many bytes takes two rows of a terminal, and is still easy to compare.
const LONGEST_WHOLE_LINE: usize = 240;
/// The bytes that stay at the start of a line and on each side of a difference. They make a few words.
const CONTEXT: usize = 50;

/// `line` is one of the lines of `diff`.
pub fn abridged_line(line: &str, diff: &[String]) -> String {
    if line.len() <= LONGEST_WHOLE_LINE {
        return line.into();
    }
    let (sign, text) = line.split_at(1);
    let other_sign = match sign {
        "-" => "+",
        "+" => "-",
        _ => return shorten_at_word(line, LONGEST_WHOLE_LINE),
    };
    let counterparts = diff
        .iter()
        .filter_map(|other| other.strip_prefix(other_sign));
    let Some((start, end)) = counterparts
        .map(|other| common_ends(text, other))
        .max_by_key(|(start, end)| start + end)
    else {
        return line.into();
    };
    let from = text.floor_char_boundary(start.saturating_sub(CONTEXT));
    let to = text.ceil_char_boundary(text.len() - end + CONTEXT);
    let head = if from > CONTEXT {
        format!("{} … ", &text[..text.floor_char_boundary(CONTEXT)])
    } else {
        text[..from].into()
    };
    let tail = if to < text.len() { " …" } else { "" };
    format!("{sign}{head}{}{tail}", &text[from..to])
}

/// How many bytes two texts have in common at their start, and how many of the rest at their end.
fn common_ends(first: &str, second: &str) -> (usize, usize) {
    let (first, second) = (first.as_bytes(), second.as_bytes());
    let is_same = |(left, right): &(&u8, &u8)| left == right;
    let start = first.iter().zip(second).take_while(is_same).count();
    let [first_rest, second_rest] = [first, second].map(|text| text[start..].iter().rev());
    (
        start,
        first_rest.zip(second_rest).take_while(is_same).count(),
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_line_keeps_its_start_and_what_differs() {
        let words = "é word ".repeat(80);
        let diff = ["-old", "+new"].map(|change| {
            let (sign, word) = change.split_at(1);
            format!("{sign}  description: {words}{word} {words}")
        });
        for (line, word) in diff.iter().zip([" old ", " new "]) {
            let shown = abridged_line(line, &diff);
            assert!(shown.starts_with(&line[..15]), "{shown}");
            assert!(shown.contains(word) && shown.len() < 200, "{shown}");
        }
    }

    #[test]
    fn a_line_that_replaces_none_stays_whole() {
        let diff = [format!("+{}", "word ".repeat(80))];
        assert_eq!(abridged_line(&diff[0], &diff), diff[0]);
    }
}
