use std::{fmt, str::FromStr};

use serde::{Deserialize, Serialize};

/// How the browser is launched.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase", try_from = "String")]
pub enum Mode {
    Nativo,
    Sem,
    Visitante,
}

impl Mode {
    pub const NAMES: [&str; 6] = ["nativo", "sem", "visitante", "native", "off", "visitor"];
}

impl FromStr for Mode {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        match name.trim().to_lowercase().as_str() {
            "nativo" | "native" => Ok(Self::Nativo),
            "sem" | "off" => Ok(Self::Sem),
            "visitante" | "visitor" => Ok(Self::Visitante),
            _ => Err(super::text::unknown("mode", name, Self::NAMES)),
        }
    }
}

impl TryFrom<String> for Mode {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        name.parse()
    }
}

impl fmt::Display for Mode {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(Self::NAMES[*self as usize])
    }
}

/// The branch of a `paths` step that a run takes.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Route {
    Tool,
    Screen,
}

impl fmt::Display for Route {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(match self {
            Self::Tool => "tool",
            Self::Screen => "screen",
        })
    }
}

/// What stands behind `document.modelContext` on a page.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Api {
    Absent,
    Native,
    Polyfilled,
}

impl fmt::Display for Api {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(match self {
            Self::Absent => "absent",
            Self::Native => "native",
            Self::Polyfilled => "polyfilled",
        })
    }
}
