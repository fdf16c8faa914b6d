//! The accessibility tree, as the `tree` step records it.

use serde::{Deserialize, Serialize};

use super::text::quoted;

/// A node of the accessibility tree, which is kept flat, in document order.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Node {
    pub depth: usize,
    pub role: String,
    pub name: String,
    pub value: String,
    pub states: Vec<String>,
}

impl Node {
    pub fn is_field(&self) -> bool {
        const FIELDS: [&str; 9] = [
            "textbox",
            "searchbox",
            "combobox",
            "listbox",
            "checkbox",
            "radio",
            "switch",
            "slider",
            "spinbutton",
        ];
        FIELDS.contains(&self.role.as_str())
    }

    pub fn is_control(&self) -> bool {
        self.is_field() || self.role == "button"
    }

    /// Such as `button "Save"`.
    pub fn label(&self) -> String {
        if self.name.is_empty() {
            self.role.clone()
        } else {
            format!("{} {}", self.role, quoted(&self.name))
        }
    }

    pub fn line(&self) -> String {
        let mut line = format!("{}- {}", "  ".repeat(self.depth), self.label());
        for state in &self.states {
            line += &format!(" [{state}]");
        }
        if !self.value.is_empty() {
            line += &format!(": {}", quoted(&self.value));
        }
        line
    }
}

/// The roles of WAI-ARIA 1.2, with `image` and `mark` from 1.3.
pub const ARIA_ROLES: &str = "alert alertdialog application article banner blockquote button caption cell checkbox code \
     columnheader combobox complementary contentinfo definition deletion dialog directory \
     document emphasis feed figure form generic grid gridcell group heading image img insertion \
     link list listbox listitem log main mark marquee math menu menubar menuitem menuitemcheckbox \
     menuitemradio meter navigation none note option paragraph presentation progressbar radio \
     radiogroup region row rowgroup rowheader scrollbar search searchbox separator slider \
     spinbutton status strong subscript superscript switch tab table tablist tabpanel term \
     textbox time timer toolbar tooltip tree treegrid treeitem";
