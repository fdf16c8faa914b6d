//! Compares two outlines of a page.
//!
//! Frameworks replace elements as they draw, so rows and elements are paired by what they say.

use std::collections::{BTreeSet, HashMap, HashSet, VecDeque};

use similar::{Algorithm, DiffOp};

use super::{
    element::{Element, OutlineNode},
    outline::{Outline, Section},
};
use crate::model::{Change, Delta, Fact, FactKind, PageContents, PlaceName, RowList};

/// Rows that changed are compared each with each, so only up to so many of them.
const MOST_COMPARED_ROWS: usize = 300;

/// What changed between two readings of a page, and what the page held around that.
pub fn outline_changes(
    old_nodes: &[OutlineNode],
    new_nodes: &[OutlineNode],
) -> (Vec<Change>, PageContents) {
    let (before, after) = (Outline::new(old_nodes), Outline::new(new_nodes));
    // A list's only card is a row too, once a second one has shown that.
    let cards = &before.card_shapes() | &after.card_shapes();
    let (before, after) = (before.sections(&cards), after.sections(&cards));
    let mut comparison = Comparison::default();
    comparison.sections(&before, &after);
    let old_lists = before.lists();
    let lists = after.lists().into_iter().map(|(key, rows)| RowList {
        rows: rows.into_iter().cloned().collect(),
        before: old_lists
            .get(&key)
            .into_iter()
            .flatten()
            .map(|row| row.name.clone())
            .collect(),
    });
    (
        comparison.changes,
        PageContents {
            lists: lists.collect(),
            before: texts_of(old_nodes),
            after: texts_of(new_nodes),
        },
    )
}

fn texts_of(nodes: &[OutlineNode]) -> HashSet<String> {
    let texts = nodes.iter().flat_map(|node| {
        [&node.text, &node.name, &node.column]
            .into_iter()
            .chain(node.states.get("value"))
    });
    texts.filter(|text| !text.is_empty()).cloned().collect()
}

/// What each element with a text shows.
pub fn text_facts(nodes: &[OutlineNode]) -> Vec<Fact> {
    Outline::new(nodes).sections(&HashSet::new()).text_facts()
}

#[derive(Default)]
struct Comparison {
    place: Vec<PlaceName>,
    changes: Vec<Change>,
}

impl Comparison {
    fn push(&mut self, delta: Delta) {
        self.changes.push(Change {
            place: self.place.clone(),
            delta,
        });
    }

    fn inside(&mut self, name: &PlaceName, compare: impl FnOnce(&mut Self)) {
        self.place.push(name.clone());
        compare(self);
        self.place.pop();
    }

    fn sections(&mut self, old: &Section, new: &Section) {
        self.elements(&old.elements, &new.elements);
        let partners = pair_sections(&old.children, &new.children);
        let stayed: Vec<usize> = partners.iter().flatten().copied().collect();
        let paired: HashSet<&usize> = stayed.iter().collect();
        // A timer takes a message away at a moment of its own.
        let has_timer = new
            .elements
            .iter()
            .any(|element| element.node.is_background && element.node.text.is_empty());
        for (_, gone) in old
            .children
            .iter()
            .enumerate()
            .filter(|(position, _)| !paired.contains(position))
        {
            let is_placeholder =
                old.children.len() == 1 && !new.children.is_empty() && gone.texts().len() == 1;
            self.remove(gone, is_placeholder || has_timer);
        }
        for (child, partner) in new.children.iter().zip(&partners) {
            match partner.map(|position| &old.children[position]) {
                Some(earlier) => {
                    let texts = [&earlier.name.texts[..], &child.name.texts].concat();
                    self.inside(
                        &PlaceName {
                            texts,
                            ..earlier.name.clone()
                        },
                        |comparison| comparison.sections(earlier, child),
                    );
                }
                None => self.add(child),
            }
        }
        if !stayed.is_sorted() {
            self.push(Delta::Reordered(
                stayed
                    .iter()
                    .map(|position| old.children[*position].name.name.clone())
                    .collect(),
            ));
        }
    }

    fn add(&mut self, section: &Section) {
        let mut facts: Vec<Fact> = section.elements.iter().flat_map(Element::facts).collect();
        if let Some(name) = facts
            .iter()
            .position(|fact| fact.kind == FactKind::Text && fact.value == section.name.name)
        {
            facts.remove(name);
        }
        let notices: Vec<Fact> = facts
            .extract_if(.., |fact| fact.kind == FactKind::Notice)
            .collect();
        self.push(Delta::SectionAdded(section.name.clone(), facts));
        notices
            .into_iter()
            .for_each(|notice| self.push(Delta::Added(notice)));
        self.inside(&section.name, |comparison| {
            section
                .children
                .iter()
                .for_each(|child| comparison.add(child))
        });
    }

    fn remove(&mut self, section: &Section, is_placeholder: bool) {
        let name = section.name.clone();
        self.push(if is_placeholder {
            Delta::PlaceholderRemoved(name)
        } else {
            Delta::SectionRemoved(name)
        });
    }

    fn elements(&mut self, old: &[Element], new: &[Element]) {
        let keys = |elements: &[Element]| -> Vec<String> {
            elements
                .iter()
                .map(|Element { node, .. }| {
                    format!(
                        "{}\n{}\n{}\n{}",
                        node.role,
                        node.name,
                        node.column,
                        if node.text.is_empty() {
                            &node.selector
                        } else {
                            &node.text
                        }
                    )
                })
                .collect()
        };
        // Aligning by text alone would take a cell that now reads as its neighbour for that neighbour.
        let is_same_markup = old.len() == new.len()
            && old
                .iter()
                .zip(new)
                .all(|(old, new)| is_same_element(old, new));
        if is_same_markup {
            return old
                .iter()
                .zip(new)
                .for_each(|(old, new)| self.element(old, new));
        }
        for operation in similar::capture_diff_slices(Algorithm::Patience, &keys(old), &keys(new)) {
            let (old, new) = (&old[operation.old_range()], &new[operation.new_range()]);
            match operation {
                DiffOp::Equal { .. } => old
                    .iter()
                    .zip(new)
                    .for_each(|(old, new)| self.element(old, new)),
                _ => self.replaced(old, new),
            }
        }
    }

    fn replaced(&mut self, old: &[Element], new: &[Element]) {
        let mut gone: VecDeque<&Element> = old.iter().collect();
        for element in new {
            match gone
                .iter()
                .position(|earlier| is_same_element(earlier, element))
                .and_then(|position| gone.remove(position))
            {
                Some(earlier) => self.element(earlier, element),
                None => element
                    .facts()
                    .into_iter()
                    .for_each(|fact| self.push(Delta::Added(fact))),
            }
        }
        let is_told = |fact: &Fact| matches!(fact.kind, FactKind::Text | FactKind::Presence);
        for fact in gone.into_iter().flat_map(Element::facts).filter(is_told) {
            self.push(Delta::Removed(fact));
        }
    }

    fn element(&mut self, old: &Element, new: &Element) {
        let (before, has_new_text) = (old.node.text.clone(), old.node.text != new.node.text);
        let is_cleared_notice = new.is_notice && new.node.text.is_empty();
        if has_new_text && !new.node.is_background && !is_cleared_notice {
            self.push(Delta::Changed {
                fact: if new.node.text.is_empty() {
                    Fact {
                        value: String::new(),
                        ..old.text_fact()
                    }
                } else {
                    new.text_fact()
                },
                before,
            });
        }
        for ((kind, before), (_, after)) in old.properties().into_iter().zip(new.properties()) {
            // A badge's colours come with its word.
            if kind == FactKind::ComputedStyle && has_new_text {
                continue;
            }
            let is_set_inline = |name: &String| {
                kind == FactKind::ComputedStyle
                    && [old, new]
                        .iter()
                        .flat_map(|element| &element.node.styles)
                        .any(|styles| styles.inline.contains_key(name))
            };
            for name in before
                .keys()
                .chain(after.keys())
                .filter(|name| !is_set_inline(name))
                .collect::<BTreeSet<_>>()
            {
                let [before, after] = [before, after]
                    .map(|properties| properties.get(name).cloned().unwrap_or_default());
                if before != after {
                    self.push(Delta::Changed {
                        fact: new.fact(kind, name, &after),
                        before,
                    });
                }
            }
        }
    }
}

fn is_same_element(old: &Element, new: &Element) -> bool {
    let (old, new) = (old.node, new.node);
    (&old.role, &old.column) == (&new.role, &new.column)
        && (old.selector == new.selector || old.serial == new.serial)
        && (old.name == new.name || old.serial == new.serial)
}

/// For each new section, the position of the old one that it is.
fn pair_sections(old: &[Section], new: &[Section]) -> Vec<Option<usize>> {
    let mut partners = vec![None; new.len()];
    let mut free: BTreeSet<usize> = (0..old.len()).collect();
    let by_content = |section: &Section| format!("{} {}", section.name, section.texts().join("\n"));
    let by_name = |section: &Section| section.name.to_string();
    for key in [by_content, by_name] {
        let mut waiting: HashMap<String, VecDeque<usize>> = HashMap::new();
        free.iter().for_each(|position| {
            waiting
                .entry(key(&old[*position]))
                .or_default()
                .push_back(*position)
        });
        for (partner, section) in partners
            .iter_mut()
            .zip(new)
            .filter(|(partner, _)| partner.is_none())
        {
            *partner = waiting
                .get_mut(&key(section))
                .and_then(VecDeque::pop_front)
                .inspect(|position| _ = free.remove(position));
        }
    }
    for position in (0..new.len())
        .filter(|position| partners[*position].is_none())
        .take(MOST_COMPARED_ROWS)
        .collect::<Vec<_>>()
    {
        let is_lone_change = old.len() == new.len() && free.len() == 1 && free.contains(&position);
        let is_renamed = |earlier: &&usize| {
            old[**earlier].name.role == new[position].name.role
                && is_renamed(&old[**earlier], &new[position], is_lone_change)
        };
        partners[position] = free
            .iter()
            .take(MOST_COMPARED_ROWS)
            .find(is_renamed)
            .copied()
            .inspect(|earlier| _ = free.remove(earlier));
    }
    partners
}

/// Whether `new` is `old` under another name: it keeps a text that names it, or it is the one row
/// that changed, in its old place and with its old markup.
fn is_renamed(old: &Section, new: &Section, is_lone_change: bool) -> bool {
    let keeps_name =
        old.texts().contains(&&*new.name.name) || new.texts().contains(&&*old.name.name);
    // A row's buttons may be named after it, so they have no say.
    let [old_content, new_content] = [old, new].map(|row| {
        Vec::from_iter(
            row.elements
                .iter()
                .filter(|element| !element.is_in_control)
                .map(|element| element.node),
        )
    });
    let markup = |node: &&OutlineNode| (node.role.clone(), node.column.clone(), node.shape.clone());
    let keeps_markup = old_content
        .iter()
        .map(markup)
        .eq(new_content.iter().map(markup));
    let is_same_node = old.elements[0].node.serial == new.elements[0].node.serial;
    let has_other_texts = old_content
        .iter()
        .filter(|node| !node.text.is_empty())
        .count()
        > 1;
    old.name.is_row()
        && (keeps_name || (is_lone_change && keeps_markup && (is_same_node || has_other_texts)))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::outline;

    fn changes(before: &str, after: &str) -> Vec<String> {
        outline_changes(&outline(before), &outline(after))
            .0
            .iter()
            .map(Change::to_string)
            .collect()
    }

    fn table(rows: &[(&str, &str)]) -> String {
        let row = |(name, status): &(&str, &str)| {
            format!(
                "<tr role='row'><td column='Name'>{name}</td><td \
                 column='Status'><b>{status}</b></td></tr>"
            )
        };
        format!(
            "<table>{}</table>",
            rows.iter().map(row).collect::<String>()
        )
    }

    #[test]
    fn a_cell_is_placed_by_its_row_and_its_column() {
        let lines = changes(
            &table(&[("Kale", "Due"), ("Leek", "Due")]),
            &table(&[("Kale", "Due"), ("Leek", "Paid")]),
        );
        assert_eq!(lines, [r#"row "Leek" › column "Status": "Due" → "Paid""#]);
    }

    #[test]
    fn a_row_that_pushes_another_off_the_page_is_not_taken_for_it() {
        let lines = changes(
            &table(&[("Kale", "Due"), ("Leek", "Due")]),
            &table(&[("Pea", "Due"), ("Kale", "Due")]),
        );
        assert_eq!(
            lines,
            [
                r#"- row "Leek""#,
                r#"+ row "Pea" with column "Status": "Due""#
            ]
        );
    }

    #[test]
    fn a_renamed_row_is_the_same_row() {
        let lines = changes(
            &table(&[("Kale", "Due"), ("Leek", "Due")]),
            &table(&[("Kale", "Due"), ("Pea", "Due")]),
        );
        assert_eq!(lines, [r#"row "Leek" › column "Name": "Leek" → "Pea""#]);
    }

    #[test]
    fn sorting_shows_as_the_new_order() {
        let lines = changes(
            &table(&[("Kale", "Due"), ("Leek", "Due")]),
            &table(&[("Leek", "Due"), ("Kale", "Due")]),
        );
        assert_eq!(lines, [r#"order: "Leek", "Kale""#]);
    }

    #[test]
    fn a_row_that_is_added_twice_shows_twice() {
        assert_eq!(
            changes(&table(&[]), &table(&[("Kale", "Due"), ("Kale", "Due")])).len(),
            2
        );
    }

    #[test]
    fn wrappers_and_classes_change_no_line() {
        let plain = |text: &str| format!("<p>{text}</p>");
        let wrapped = |text: &str| {
            format!("<div class='card'><div><p class='big'><span>{text}</span></p></div></div>")
        };
        assert_eq!(
            changes(&plain("One seed"), &plain("Two seeds")),
            changes(&wrapped("One seed"), &wrapped("Two seeds"))
        );
    }

    #[test]
    fn cards_with_no_role_are_rows_too() {
        let cards = |count: u8| {
            format!(
                "<div><div class='card'><b>Kale</b><i>1 bag</i></div><div \
                 class='card'><b>Leek</b><i>{count} bag</i></div></div>"
            )
        };
        assert_eq!(
            changes(&cards(1), &cards(2)),
            [r#"row "Leek" › "1 bag" → "2 bag""#]
        );
    }

    #[test]
    fn a_card_that_moves_leaves_one_region_and_enters_another() {
        let board = |open: &str, done: &str| {
            format!(
                "<div><ul role='list' region='Open'>{open}</ul><ul role='list' \
                 region='Done'>{done}</ul></div>"
            )
        };
        let card = "<li role='listitem'>Sow</li>";
        assert_eq!(
            changes(&board(card, ""), &board("", card)),
            [
                r#"- list "Open" › row "Sow""#,
                r#"+ list "Done" › row "Sow""#
            ]
        );
    }

    #[test]
    fn a_bare_number_is_known_by_its_label() {
        let counter = |count: u8| format!("<p>Basket<b>{count}</b></p>");
        assert_eq!(
            changes(&counter(0), &counter(1)),
            [r#"beside "Basket": "0" → "1""#]
        );
    }

    #[test]
    fn a_notice_shows_when_it_comes_and_not_when_it_goes() {
        let notice = |text: &str| format!("<p notice=''>{text}</p>");
        assert_eq!(
            changes(&notice(""), &notice("Saved")),
            changes(&notice("Sent"), &notice("Saved"))
        );
        assert!(changes(&notice("Saved"), &notice("")).is_empty());
    }

    #[test]
    fn what_a_poll_changed_is_left_out() {
        assert!(changes("<p>Seen 1</p>", "<p background=''>Seen 2</p>").is_empty());
    }

    #[test]
    fn a_style_shows_where_it_changed() {
        let bar = |width: &str| format!("<p id='bar' style='{width}'/>");
        assert_eq!(changes(&bar("8%"), &bar("80%")), [r#"p#bar width: "80%""#]);
    }
}
