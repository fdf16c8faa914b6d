//! The ways in which one scenario is run: the browser's mode, the path, and the driver.

use std::{fmt, str::FromStr};

use serde::{Deserialize, Serialize};

use super::text;

/// How the browser is launched.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub enum Mode {
    #[serde(rename = "nativo")]
    Native,
    #[serde(rename = "sem")]
    Off,
    #[serde(rename = "visitante")]
    Visitor,
}

impl Mode {
    pub const NAMES: [&str; 6] = ["nativo", "sem", "visitante", "native", "off", "visitor"];
}

impl FromStr for Mode {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        match name.trim().to_lowercase().as_str() {
            "nativo" | "native" => Ok(Self::Native),
            "sem" | "off" => Ok(Self::Off),
            "visitante" | "visitor" => Ok(Self::Visitor),
            _ => Err(text::unknown("mode", name, Self::NAMES)),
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

/// The MCP server through which an agent reaches a page's tools.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum BridgeKind {
    Playwright,
    DevTools,
}

impl BridgeKind {
    pub const ALL: [Self; 2] = [Self::Playwright, Self::DevTools];

    /// Its name after `--via`, and in the names of its snapshots.
    pub fn id(self) -> &'static str {
        match self {
            Self::Playwright => "playwright-mcp",
            Self::DevTools => "chrome-devtools-mcp",
        }
    }

    pub fn title(self) -> &'static str {
        match self {
            Self::Playwright => "Playwright MCP",
            Self::DevTools => "chrome-devtools-mcp",
        }
    }
}

/// The branch of a `paths` step that a run takes. Runs that take turns do so in this order.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum PathKind {
    Tool,
    Screen,
    Agent,
}

impl fmt::Display for PathKind {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(match self {
            Self::Tool => "tool",
            Self::Screen => "screen",
            Self::Agent => "agent",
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
