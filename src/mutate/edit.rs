//! Puts a suggested check into the text of a scenario, and leaves every other line as it is.

fn indent_of(line: &str) -> usize {
    line.len() - line.trim_start().len()
}

/// `check` is a step, a key of the step at `line`, or `effects`. `None` if the file's layout has no place for it.
pub fn with_check(scenario: &str, line: usize, check: &str) -> Option<String> {
    let mut lines: Vec<String> = scenario.lines().map(String::from).collect();
    if check.starts_with("effects:") {
        lines.retain(|line| !line.starts_with("effects:"));
        lines.insert(
            lines.iter().position(|line| line.starts_with("steps:"))?,
            check.into(),
        );
    } else {
        let first = lines
            .iter()
            .take(line)
            .rposition(|line| line.trim_start().starts_with('-'))?;
        let indent = indent_of(&lines[first]);
        let is_content =
            |line: &&String| !line.trim().is_empty() && !line.trim_start().starts_with('#');
        let inside = lines[first + 1..]
            .iter()
            .take_while(|line| !is_content(line) || indent_of(line) > indent)
            .enumerate();
        let last = inside
            .filter(|(_, line)| is_content(line))
            .last()
            .map_or(first, |(offset, _)| first + 1 + offset);
        if check.starts_with("- ") {
            lines.insert(last + 1, format!("{}{check}", " ".repeat(indent)));
        } else {
            add_key(&mut lines, first, last, check)?;
        }
    }
    let ending = if scenario.contains("\r\n") {
        "\r\n"
    } else {
        "\n"
    };
    Some(lines.join(ending) + ending)
}

fn add_key(lines: &mut Vec<String>, first: usize, last: usize, key: &str) -> Option<()> {
    let (head, value) = lines[first].split_once(':').unwrap_or((&lines[first], ""));
    let is_flow_mapping = value.trim_start().starts_with('{');
    let (value, comment) = match value.find(" #") {
        Some(start) if !is_flow_mapping => value.split_at(start),
        _ => (value, ""),
    };
    match value.trim().strip_prefix('{') {
        Some(rest) => {
            lines[first] = format!(
                "{head}: {{ {key}{}{rest}",
                if rest.trim_start().starts_with('}') {
                    " "
                } else {
                    ","
                }
            )
        }
        None if last > first => lines.insert(
            last + 1,
            format!(
                "{}{key}",
                " ".repeat(
                    lines[first + 1..=last]
                        .iter()
                        .filter(
                            |line| !line.trim().is_empty() && !line.trim_start().starts_with('#')
                        )
                        .map(|line| indent_of(line))
                        .min()?
                )
            ),
        ),
        None if value.trim().is_empty() => lines[first] = format!("{head}: {{ {key} }}{comment}"),
        None => lines[first] = format!("{head}: {{ tool: {}, {key} }}{comment}", value.trim()),
    }
    Some(())
}

#[cfg(test)]
mod tests {
    use super::*;

    const BLOCK: &str = "# Sowing.\nsteps:\n  - call:\n      tool: sow # the tool\n\n  # Then \
                         look.\n  - tools: {}\n";

    #[test]
    fn a_step_goes_after_the_call_and_before_the_next_comment() {
        assert_eq!(
            with_check(BLOCK, 3, "- expect: x").unwrap(),
            BLOCK.replace("tool\n\n", "tool\n  - expect: x\n\n")
        );
    }

    #[test]
    fn a_key_goes_into_a_step_of_any_style() {
        assert_eq!(
            with_check(BLOCK, 3, "result: 1").unwrap(),
            BLOCK.replace("tool\n\n", "tool\n      result: 1\n\n")
        );
        assert_eq!(
            with_check("- call: { tool: sow } # why\r\n", 1, "result: 1").unwrap(),
            "- call: { result: 1, tool: sow } # why\r\n"
        );
        assert_eq!(
            with_check("- call: sow # why\n", 1, "result: 1").unwrap(),
            "- call: { tool: sow, result: 1 } # why\n"
        );
    }

    #[test]
    fn effects_go_before_the_steps() {
        assert!(
            with_check(BLOCK, 3, "effects: behaviour")
                .unwrap()
                .starts_with("# Sowing.\neffects: behaviour\nsteps:")
        );
    }
}
