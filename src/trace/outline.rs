//! Groups a page's elements into rows and regions.

use std::{
    collections::{HashMap, HashSet},
    ops::Range,
};

use indexmap::IndexMap;

use super::element::{Element, OutlineNode};
use crate::model::{Fact, PlaceName, is_a_time, text};

const ROW_ROLES: [&str; 7] = [
    "row", "listitem", "option", "treeitem", "tab", "article", "menuitem",
];
/// Text inside these is known by their role.
const TEXT_ROLES: [&str; 4] = ["title", "heading", "button", "link"];

/// The page, a region or a row. Its elements are those outside its child sections.
#[derive(Default)]
pub struct Section<'a> {
    pub name: PlaceName,
    pub elements: Vec<Element<'a>>,
    pub children: Vec<Section<'a>>,
    /// For a row, the markup around it. Rows that share it are one list.
    list: String,
    /// A poll or a timer has changed which rows stand beside it.
    pub is_in_background_list: bool,
}

/// The elements of one reading, with the end of each one's descendants.
pub struct Outline<'a> {
    nodes: &'a [OutlineNode],
    ends: Vec<usize>,
}

/// What an element takes over from those around it.
#[derive(Clone, Default)]
struct Inherited<'a> {
    column: &'a str,
    role: &'a str,
    is_notice: bool,
    is_alert: bool,
    /// The shapes of the elements around it.
    path: String,
    /// A poll or a timer has changed its parent's children.
    is_background: bool,
}

impl<'a> Outline<'a> {
    pub fn new(nodes: &'a [OutlineNode]) -> Self {
        let (mut ends, mut open) = (vec![nodes.len(); nodes.len()], Vec::<usize>::new());
        for (position, node) in nodes.iter().enumerate() {
            while let Some(closed) = open.pop_if(|outer| nodes[*outer].depth >= node.depth) {
                ends[closed] = position;
            }
            open.push(position);
        }
        Self { nodes, ends }
    }

    /// The positions of the outermost elements in a range.
    fn outermost(&self, range: Range<usize>) -> impl Iterator<Item = usize> {
        let inside = move |position: usize| (position < range.end).then_some(position);
        std::iter::successors(inside(range.start), move |position| {
            inside(self.ends[*position])
        })
    }

    fn children(&self, position: usize) -> impl Iterator<Item = usize> {
        self.outermost(position + 1..self.ends[position])
    }

    fn texts(&self, position: usize) -> impl Iterator<Item = &'a str> {
        let nodes = &self.nodes[position..self.ends[position]];
        nodes
            .iter()
            .map(|node| node.text.as_str())
            .filter(|text| !text.is_empty())
    }

    /// The element inside any wrappers. Two wrappers of one child each are only alike if what they wrap is.
    fn unwrapped(&self, position: usize) -> usize {
        let mut children = self.children(position);
        match (children.next(), children.next()) {
            (Some(only), None) => self.unwrapped(only),
            _ => position,
        }
    }

    /// The shapes of cards: siblings with a class in common, as many children, and several texts each.
    /// They are rows in all but their markup.
    pub fn card_shapes(&self) -> HashSet<&'a str> {
        let mut shapes = HashSet::new();
        for parent in 0..self.nodes.len() {
            let mut seen = HashSet::new();
            for child in self
                .children(parent)
                .filter(|child| self.texts(*child).nth(1).is_some())
            {
                let shape = self.nodes[child].shape.as_str();
                let content = self.unwrapped(child);
                let build = (&self.nodes[content].shape, self.children(content).count());
                if !shape.ends_with('.') && !seen.insert((shape, build)) {
                    shapes.insert(shape);
                }
            }
        }
        shapes
    }

    pub fn sections(&self, cards: &HashSet<&str>) -> Section<'a> {
        let mut page = Section::default();
        for position in self.outermost(0..self.nodes.len()) {
            self.add(position, &mut page, &Inherited::default(), cards);
        }
        page.name_children();
        page
    }

    fn add(
        &self,
        position: usize,
        section: &mut Section<'a>,
        outer: &Inherited<'a>,
        cards: &HashSet<&str>,
    ) {
        let node = &self.nodes[position];
        let inherited = Inherited {
            column: if node.column.is_empty() {
                outer.column
            } else {
                &node.column
            },
            role: if TEXT_ROLES.contains(&&*node.role) {
                &node.role
            } else {
                outer.role
            },
            is_notice: outer.is_notice || node.is_notice,
            is_alert: outer.is_alert || node.role == "alert",
            path: format!("{} {}", outer.path, node.shape),
            is_background: node.is_background,
        };
        let mut own = if inherited.is_notice {
            None
        } else {
            self.section_at(position, cards)
        };
        let is_section = own.is_some();
        if let Some(own) = &mut own {
            (own.list, own.is_in_background_list) = (outer.path.clone(), outer.is_background);
        }
        let target = own.as_mut().unwrap_or(section);
        target.elements.push(Element {
            node,
            subject: if is_section && node.states.is_empty() {
                String::new()
            } else {
                self.subject(position, &inherited)
            },
            label: self.label(position, &inherited),
            is_alert: inherited.is_alert,
            is_notice: inherited.is_notice,
            is_in_control: inherited.role == "button",
            is_in_heading: inherited.role == "heading",
            is_leaf: self.ends[position] == position + 1,
        });
        for child in self.children(position) {
            self.add(child, target, &inherited, cards);
        }
        if let Some(mut own) = own {
            own.absorb_lone_row();
            own.name_children();
            section.children.push(own);
        }
    }

    fn section_at(&self, position: usize, cards: &HashSet<&str>) -> Option<Section<'a>> {
        let node = &self.nodes[position];
        let is_header = self
            .children(position)
            .last()
            .is_some_and(|cell| self.nodes[cell].role == "columnheader");
        let is_marked_row = ROW_ROLES.contains(&&*node.role) && !is_header;
        let name = if node.is_region {
            PlaceName {
                role: node.role.clone(),
                name: node.name.clone(),
                texts: Vec::new(),
            }
        } else if is_marked_row || cards.contains(&*node.shape) {
            PlaceName {
                role: "row".into(),
                name: String::new(),
                texts: Vec::new(),
            }
        } else {
            return None;
        };
        Some(Section {
            name,
            ..Section::default()
        })
    }

    fn subject(&self, position: usize, inherited: &Inherited) -> String {
        let node = &self.nodes[position];
        let role = if node.role.is_empty() {
            "element"
        } else {
            &node.role
        };
        match node {
            _ if inherited.is_notice => "notice".into(),
            _ if !inherited.column.is_empty() => {
                format!("column {}", text::quoted(inherited.column))
            }
            _ if !node.name.is_empty() => format!("{role} {}", text::quoted(&node.name)),
            _ if !inherited.role.is_empty() => inherited.role.into(),
            _ if !node.states.is_empty() => role.into(),
            _ if node.text.contains(char::is_alphabetic) => String::new(),
            _ if !node.text.is_empty() => self
                .label_before(position)
                .map(|label| format!("beside {}", text::quoted(label)))
                .unwrap_or_default(),
            _ if node.depth == 0 || node.selector.starts_with("body") => "page".into(),
            // An id is the only name that a layer or a bar has.
            _ => match self.texts(position).next() {
                Some(text) => format!("box of {}", text::quoted(text)),
                None => node.selector.split('.').next().unwrap_or_default().into(),
            },
        }
    }

    /// What a person would call the place of its value. A region's name is told by its section.
    fn label(&self, position: usize, inherited: &Inherited) -> String {
        let node = &self.nodes[position];
        let is_bare_number = !node.text.is_empty() && !node.text.contains(char::is_alphabetic);
        match node {
            _ if inherited.is_notice || node.is_region => "",
            _ if !inherited.column.is_empty() => inherited.column,
            _ if !node.name.is_empty() => &node.name,
            _ if is_bare_number => self.label_before(position).unwrap_or_default(),
            // A state, a link or a style is known by its element's text.
            _ => &node.text,
        }
        .into()
    }

    /// A bare number is known by the short text just before it.
    fn label_before(&self, position: usize) -> Option<&str> {
        let label = self.nodes[..position]
            .iter()
            .rev()
            .take(2)
            .find(|node| !node.text.is_empty());
        let is_label = |node: &&OutlineNode| {
            node.text.len() <= 30
                && node.text.contains(char::is_alphabetic)
                && !node.text.contains(|letter: char| letter.is_ascii_digit())
                && !TEXT_ROLES.contains(&&*node.role)
        };
        label.filter(is_label).map(|node| node.text.as_str())
    }
}

impl<'a> Section<'a> {
    /// Its own texts, and the values of its text fields.
    pub fn texts(&self) -> Vec<&'a str> {
        let shown = |element: &Element<'a>| {
            element
                .node
                .states
                .get("value")
                .unwrap_or(&element.node.text)
                .as_str()
        };
        self.elements
            .iter()
            .map(shown)
            .filter(|text| !text.is_empty())
            .collect()
    }

    /// A row with no text of its own and one row inside, such as an `li` around a card, is that row.
    fn absorb_lone_row(&mut self) {
        if self.name.is_row()
            && self.texts().is_empty()
            && self.children.len() == 1
            && let Some(inner) = self.children.pop_if(|inner| inner.name.is_row())
        {
            self.elements.extend(inner.elements);
            self.children = inner.children;
        }
    }

    /// A row is called by its heading, or else by its first text that reads as a name and that no row beside it has.
    fn name_children(&mut self) {
        let mut counts: HashMap<String, usize> = HashMap::new();
        for child in &self.children {
            let texts: HashSet<&str> = child.texts().into_iter().collect();
            for key in texts.into_iter().map(String::from) {
                *counts.entry(key).or_default() += 1;
            }
        }
        // Beside "2 seconds ago", "now" is a time too.
        let elements = self.children.iter().flat_map(|child| &child.elements);
        let time_columns: HashSet<String> = elements
            .filter(|element| is_a_time(&element.node.text))
            .filter_map(Element::column)
            .collect();
        for child in &mut self.children {
            if child.name.is_row() {
                let is_among_times = |text: &str| {
                    let mut showing = child
                        .elements
                        .iter()
                        .filter(|element| element.node.text == text);
                    showing.any(|element| {
                        element
                            .column()
                            .is_some_and(|column| time_columns.contains(&column))
                    })
                };
                let is_on_button = |text: &str| {
                    child
                        .elements
                        .iter()
                        .any(|element| element.is_in_control && element.node.text == text)
                };
                let is_heading = |text: &str| {
                    child
                        .elements
                        .iter()
                        .any(|element| element.is_in_heading && element.node.text == text)
                };
                let rank = |text: &&str| {
                    (
                        is_on_button(text),
                        !reads_as_name(text) || is_among_times(text),
                        counts[*text] > 1,
                        !is_heading(text),
                    )
                };
                child.name.name = child
                    .texts()
                    .into_iter()
                    .min_by_key(rank)
                    .unwrap_or_default()
                    .into();
                child.name.texts = child.texts().into_iter().map(String::from).collect();
            }
        }
    }

    /// Each list inside it, at any depth, under a key by which it is found again on the same page.
    pub fn lists(&self) -> IndexMap<(&str, &str), Vec<&PlaceName>> {
        let mut lists: IndexMap<_, Vec<_>> = IndexMap::new();
        for child in &self.children {
            if child.name.is_row() && !child.is_in_background_list && !child.name.name.is_empty() {
                lists
                    .entry((self.name.name.as_str(), child.list.as_str()))
                    .or_default()
                    .push(&child.name);
            }
            lists.extend(child.lists());
        }
        lists
    }

    /// What each element with a text shows.
    pub fn text_facts(&self) -> Vec<Fact> {
        let own = self
            .elements
            .iter()
            .filter(|element| !element.node.text.is_empty())
            .map(Element::text_fact);
        own.chain(self.children.iter().flat_map(Self::text_facts))
            .collect()
    }
}

fn reads_as_name(text: &str) -> bool {
    let is_code = !text.contains(' ') && text.contains(|letter: char| letter.is_ascii_digit());
    text.contains(char::is_alphabetic) && !is_code && !is_a_time(text)
}
