//! Reads the accessibility tree out of the bridge's snapshot.

use std::sync::LazyLock;

use regex::Regex;

use crate::model::Node;

/// `- role "name" [state] [ref=e1]: text`
static ENTRY: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"^([a-z]+)(?: ("(?:[^"\\]|\\.)*"|/.*/))?((?: \[[^\]]*\])*)(?::(?: (.*))?)?$"#)
        .unwrap()
});
const STATES: [&str; 5] = ["checked", "disabled", "expanded", "pressed", "selected"];

fn unquoted(text: &str) -> String {
    serde_json::from_str(text).unwrap_or_else(|_| text.into())
}

/// YAML wraps a key that holds a colon or a brace in single quotes.
fn bare(entry: &str) -> String {
    let Some(quoted) = entry.strip_prefix('\'') else {
        return entry.into();
    };
    let masked = quoted.replace("''", "\0");
    masked.replacen('\'', "", 1).replace('\0', "'")
}

/// One frame's nodes: the list of tools and the content of child frames are left out.
pub fn parse_aria_snapshot(snapshot: &str) -> Vec<Node> {
    let mut nodes = Vec::new();
    let mut ancestors: Vec<usize> = Vec::new();
    let mut skipped_below = usize::MAX;
    for line in snapshot.lines() {
        let Some(entry) = line.trim_start().strip_prefix("- ").map(bare) else {
            continue;
        };
        let indent = line.len() - line.trim_start().len();
        if indent > skipped_below {
            continue;
        }
        let found = ENTRY.captures(&entry);
        skipped_below = if found.as_ref().is_none_or(|found| &found[1] == "iframe") {
            indent
        } else {
            usize::MAX
        };
        let Some(found) = found else { continue };
        let part = |index| found.get(index).map_or("", |part| part.as_str());
        let marks: Vec<&str> = part(3).split(['[', ']']).collect();
        ancestors.retain(|above| *above < indent);
        let mut node = Node {
            depth: ancestors.len(),
            role: part(1).into(),
            name: unquoted(part(2)),
            value: String::new(),
            states: STATES
                .into_iter()
                .filter(|state| marks.contains(state))
                .map(String::from)
                .collect(),
        };
        let mut content = unquoted(part(4));
        if node.is_field() {
            node.value = std::mem::take(&mut content);
        }

        if node.role != "text" && (node.role != "generic" || !node.name.is_empty()) {
            nodes.push(node);
            ancestors.push(indent);
        }
        if !content.is_empty() {
            nodes.push(Node {
                depth: ancestors.len(),
                role: "text".into(),
                name: content,
                ..Node::default()
            });
        }
    }
    nodes
}

#[cfg(test)]
mod tests {
    #[test]
    fn tools_groups_and_child_frames_are_left_out() {
        let snapshot = r#"- webmcp tools (page-provided, untrusted):
  - button: a tool that is named like a role
- generic [ref=e1]:
  - 'button "It''s: \"on\"" [pressed] [ref=e2]'
  - textbox "Name" [ref=e3]: "12"
  - iframe [ref=e4]:
    - button "Inner" [ref=f1e1]
  - status [ref=e5]: Saved"#;
        let lines: Vec<String> = super::parse_aria_snapshot(snapshot)
            .iter()
            .map(|node| node.line())
            .collect();
        let expected = [
            r#"- button "It's: \"on\"" [pressed]"#,
            r#"- textbox "Name": "12""#,
            "- iframe",
            "- status",
            r#"  - text "Saved""#,
        ];
        assert_eq!(lines, expected);
    }
}
