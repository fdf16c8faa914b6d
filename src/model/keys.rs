//! Keys and shortcuts as a scenario writes them, such as `Control+a`.

use super::text;

/// The protocol's bit for each.
const MODIFIERS: [(&str, u32); 5] = [
    ("Alt", 1),
    ("Control", 2),
    ("Ctrl", 2),
    ("Meta", 4),
    ("Shift", 8),
];
/// Name, Windows key code, and the text that it types.
const NAMED_KEYS: [(&str, u32, &str); 14] = [
    ("Backspace", 8, ""),
    ("Tab", 9, ""),
    ("Enter", 13, "\r"),
    ("Escape", 27, ""),
    ("Space", 32, " "),
    ("PageUp", 33, ""),
    ("PageDown", 34, ""),
    ("End", 35, ""),
    ("Home", 36, ""),
    ("ArrowLeft", 37, ""),
    ("ArrowUp", 38, ""),
    ("ArrowRight", 39, ""),
    ("ArrowDown", 40, ""),
    ("Delete", 46, ""),
];

/// A key with its modifiers, such as `Control+a`.
pub struct Keystroke {
    pub key: String,
    pub code: String,
    pub key_code: u32,
    pub text: Option<String>,
    pub modifiers: u32,
}

impl Keystroke {
    /// On macOS the system, not the browser, turns these shortcuts into editing commands, so the
    /// protocol must name them.
    pub fn macos_commands(&self) -> Vec<&'static str> {
        const META: u32 = 4;
        const META_SHIFT: u32 = 12;
        let command = match (self.modifiers, self.key.to_lowercase().as_str()) {
            (META, "a") => "selectAll",
            (META, "c") => "copy",
            (META, "x") => "cut",
            (META, "v") => "paste",
            (META, "z") => "undo",
            (META_SHIFT, "z") => "redo",
            (META, "arrowleft") => "moveToLeftEndOfLine",
            (META, "arrowright") => "moveToRightEndOfLine",
            (META, "backspace") => "deleteToBeginningOfLine",
            _ => return Vec::new(),
        };
        vec![command]
    }
}

impl std::str::FromStr for Keystroke {
    type Err = String;

    fn from_str(stroke: &str) -> Result<Self, String> {
        // The last character is always the key's, even when it is `+`.
        let last = stroke.char_indices().last().map_or(0, |(at, _)| at);
        let (held, key) = stroke.split_at(stroke[..last].rfind('+').map_or(0, |at| at + 1));
        let mut modifiers = 0;
        for name in held.split_terminator('+').map(str::trim) {
            let known = MODIFIERS
                .iter()
                .find(|(known, _)| known.eq_ignore_ascii_case(name));
            modifiers |= known
                .ok_or_else(|| text::unknown("modifier", name, MODIFIERS.map(|(name, _)| name)))?
                .1;
        }
        let named = NAMED_KEYS.iter().find(|(name, _, typed)| {
            name.eq_ignore_ascii_case(key.trim()) || (*typed == " " && key == " ")
        });
        let (key, code, key_code, typed) = match (named, key.trim().parse::<char>()) {
            (Some(&(name, key_code, typed)), _) => (
                if typed == " " { typed } else { name },
                name.into(),
                key_code,
                typed,
            ),
            (None, Ok(letter)) if letter.is_ascii_alphanumeric() => {
                let upper = letter.to_ascii_uppercase();
                let family = if letter.is_ascii_digit() {
                    "Digit"
                } else {
                    "Key"
                };
                (
                    key.trim(),
                    format!("{family}{upper}"),
                    upper.into(),
                    key.trim(),
                )
            }
            (None, Ok(_)) => (key.trim(), String::new(), 0, key.trim()),
            (None, Err(_)) => {
                return Err(text::unknown("key", key, NAMED_KEYS.map(|(name, ..)| name)));
            }
        };
        let is_shortcut = modifiers & !8 != 0;
        let text = (!typed.is_empty() && !is_shortcut).then(|| typed.into());
        Ok(Self {
            key: key.into(),
            code,
            key_code,
            text,
            modifiers,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_meta_shortcuts_name_an_editing_command() {
        let commands = |key: &str| key.parse::<Keystroke>().unwrap().macos_commands();
        assert_eq!(commands("Meta+a"), ["selectAll"]);
        assert_eq!(commands("Meta+Shift+Z"), ["redo"]);
        assert!(commands("Control+a").is_empty());
    }
}
