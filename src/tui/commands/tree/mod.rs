//! `/tree`: every branch of the session, to search, label and go back to.
//!
//! The entries are read into [`Nodes`] once, off the UI thread. Each change of filter, query or fold lays the visible
//! ones out again, which takes time in proportion to their number and no recursion.

mod layout;
mod nodes;
#[cfg(test)]
mod tests;
mod travel;

use std::collections::HashSet;

use jiff::Timestamp;
use jiff::tz::TimeZone;

use self::layout::Row;
use self::nodes::{Bookmark, Kind, Node, Nodes};
pub use self::travel::pick_fork;
use crate::config::TreeFilter;
use crate::hub::Source;
use crate::protocol::{Command, now_iso};
use crate::repo::fuzzy::Words;
use crate::tui::picker::{Item, Label, Mark, Picker, Question, Search, glimpse};
use crate::tui::widgets::{markdown_start, paragraph};
use crate::tui::{Action, Context, Field, Flow};

const FILTERS: [(TreeFilter, Action, &str); 5] = [
    (TreeFilter::Default, Action::TreeFilterDefault, "Tree"),
    (TreeFilter::NoTools, Action::TreeFilterNoTools, "Tree without tools"),
    (TreeFilter::UserOnly, Action::TreeFilterUserOnly, "Tree of prompts"),
    (TreeFilter::LabeledOnly, Action::TreeFilterLabeledOnly, "Tree of labels"),
    (TreeFilter::All, Action::TreeFilterAll, "Tree of everything"),
];

const READING: &str = "Reading the session…";

pub struct View {
    nodes: Nodes,
    filter: TreeFilter,
    folded: HashSet<usize>,
    shows_label_times: bool,
}

type List = Picker<Row, View>;

fn load(cx: &mut Context, then: impl FnOnce(Nodes, &mut Context) + 'static) {
    cx.attempt(Source::of(&cx.session, &cx.state), |source, cx| {
        let (tools, cwd) = (cx.tools.clone(), cx.state.cwd.clone());
        let read = move || source.read().map(|session| Nodes::read(session, &tools, &cwd));
        cx.spawn_blocking(read, |nodes, cx| match nodes {
            Ok(nodes) => then(nodes, cx),
            Err(error) => cx.fail(&error),
        });
    });
}

/// It opens at once, so that what is typed while a long session is read becomes its query.
pub fn open(cx: &mut Context) {
    let filter = cx.config.settings.tree_filter_mode;
    let view = View { nodes: Nodes::default(), filter, folded: HashSet::new(), shows_label_times: false };
    let mut list = List::with_state("", Vec::new(), view)
        .search(Search::Own)
        .when_empty(READING)
        .preview(|row, view, width, cx| match &view.nodes.all[row.node] {
            Node { kind: Kind::Reply, text, .. } => markdown_start(text, width, &cx.theme),
            _ => paragraph(&view.nodes.whole_text(row.node), width, cx.theme.style("picker")),
        })
        .on_query(|list, _| _ = unfold_all(list))
        .on(Action::Confirm, "go there", travel::choose)
        .on(Action::TreeFilterNext, "filter", |list, _| next_filter(list, 1))
        .on(Action::TreeFilterPrevious, "", |list, _| next_filter(list, FILTERS.len() - 1))
        .on(Action::TreeEditLabel, "label", edit_label)
        .on(Action::TreeFoldOrUp, "fold", |list, _| fold_or_up(list))
        .on(Action::TreeUnfoldOrDown, "unfold", |list, _| unfold_or_down(list))
        .on(Action::CopyMessage, "copy", |list, cx| {
            list.selected().into_iter().for_each(|row| cx.copy(list.state.nodes.whole_text(row.node)));
            Flow::Stay
        })
        .on(Action::TreeToggleLabelTime, "", |list, _| {
            list.state.shows_label_times ^= true;
            fill(list)
        });
    for (filter, action, _) in FILTERS {
        list = list.on(action, "", move |list, _| {
            list.state.filter = if list.state.filter == filter { TreeFilter::Default } else { filter };
            unfold_all(list)
        });
    }
    fill(&mut list);
    cx.push(list);
    load(cx, |nodes, cx| {
        cx.change(|list: &mut List, _| {
            // A list that was closed and opened again gets two answers.
            if list.state.nodes.all.is_empty() {
                (list.state.nodes, list.when_empty) = (nodes, "Nothing matches.".into());
                fill(list);
            }
        });
    });
}

impl View {
    fn passes(&self, place: usize) -> bool {
        let node = &self.nodes.all[place];
        match (self.filter, node.kind) {
            (TreeFilter::All, _) => true,
            (TreeFilter::LabeledOnly, _) => node.label.is_some(),
            (TreeFilter::UserOnly, kind) => kind == Kind::Prompt,
            (TreeFilter::NoTools, Kind::Tool) | (_, Kind::Calls | Kind::Bookkeeping) => false,
            (TreeFilter::Default | TreeFilter::NoTools, _) => true,
        }
    }

    fn label(&self, row: &mut Row, is_here: bool) -> Label {
        let node = &self.nodes.all[row.node];
        let scope = match node.kind {
            _ if node.failed => "error",
            Kind::Prompt => "accent",
            Kind::Reply | Kind::Calls => "success",
            Kind::Note => "warning",
            Kind::Tool | Kind::Bookkeeping => "muted",
        };
        let bookmark = |Bookmark { name, time }: &Bookmark| match time.parse::<Timestamp>() {
            Ok(time) if self.shows_label_times => {
                format!("[{name}] {}", time.to_zoned_datetime(TimeZone::system()).strftime("%b %-d %H:%M"))
            }
            _ => format!("[{name}]"),
        };
        let fold = if self.folded.contains(&row.node) { "⊞ " } else { "" };
        Label {
            lead: std::mem::take(&mut row.lead) + fold,
            mark: if is_here { Mark::Current } else { Mark::None },
            tag: Some((if node.failed { format!("{} ✗", node.tag) } else { node.tag.clone() }, scope)),
            name: glimpse(&node.text).to_owned(),
            note: node.label.as_ref().map(bookmark).unwrap_or_default(),
            plain_note: true,
            ..Label::default()
        }
    }
}

fn has_words(node: &Node, words: &Words) -> bool {
    let label = node.label.as_ref().map_or("", |label| &label.name);
    words.all_in(&[&node.tag, label, &node.text])
}

/// The selection stays on its entry, or moves to the nearest visible one above it.
fn fill(list: &mut List) -> Flow {
    let (view, words) = (&list.state, Words::new(list.query()));
    let is_visible = |place: usize| view.passes(place) && has_words(&view.nodes.all[place], &words);
    let rows = layout::rows(&view.nodes, is_visible, &view.folded);
    let mut is_shown = vec![false; view.nodes.all.len()];
    rows.iter().for_each(|row| is_shown[row.node] = true);
    let nearest = |node| view.nodes.upward(node).find(|node| is_shown[*node]);
    let here = nearest(view.nodes.leaf).filter(|_| list.query().is_empty());
    let selected = nearest(list.selected().map(|row| row.node).or(view.nodes.leaf));

    let item = |mut row: Row| {
        let is_here = Some(row.node) == here;
        Item { label: view.label(&mut row, is_here), value: row }
    };
    let items = rows.into_iter().map(item).collect();
    list.title = FILTERS.iter().find(|(filter, ..)| *filter == view.filter).map_or("", |(.., title)| title).to_owned();
    list.set_items(items);
    list.select(|row| Some(row.node) == selected);
    Flow::Stay
}

/// A fold would hide what a new query or filter is meant to find.
fn unfold_all(list: &mut List) -> Flow {
    list.state.folded.clear();
    fill(list)
}

fn next_filter(list: &mut List, steps: usize) -> Flow {
    let place = FILTERS.iter().position(|(filter, ..)| *filter == list.state.filter).unwrap_or(0);
    list.state.filter = FILTERS[(place + steps) % FILTERS.len()].0;
    unfold_all(list)
}

fn fold_or_up(list: &mut List) -> Flow {
    let Some(&Row { node, starts_branch, has_children, .. }) = list.selected() else { return Flow::Stay };
    if starts_branch && has_children && list.state.folded.insert(node) {
        return fill(list);
    }
    let above = list.shown().take(list.position()).rfind(|row| row.starts_branch).map(|row| row.node);
    list.select(|row| Some(row.node) == above);
    Flow::Stay
}

fn unfold_or_down(list: &mut List) -> Flow {
    let Some(&Row { node, .. }) = list.selected() else { return Flow::Stay };
    if list.state.folded.remove(&node) {
        return fill(list);
    }
    let below = list.shown().skip(list.position() + 1).find(|row| row.starts_branch);
    let target = below.or(list.shown().next_back()).map(|row| row.node);
    list.select(|row| Some(row.node) == target);
    Flow::Stay
}

fn edit_label(list: &mut List, cx: &mut Context) -> Flow {
    let Some(&Row { node: place, .. }) = list.selected() else { return Flow::Stay };
    let node = &list.state.nodes.all[place];
    let (id, field) = (node.id.clone(), Field::with_text(node.label.as_ref().map_or("", |label| &label.name)));
    let question = Question::new("Label", field, move |name, cx| {
        let label = Some(name.to_owned()).filter(|name| !name.is_empty());
        let stored = cx.session.tell(Command::SetLabel { target_id: id.clone(), label: label.clone() });
        cx.attempt(stored, move |(), cx| {
            cx.change(move |list: &mut List, _| {
                if let Some(node) = list.state.nodes.all.get_mut(place) {
                    node.label = label.map(|name| Bookmark { name, time: now_iso() });
                }
                fill(list);
            });
        });
        Ok(())
    });
    cx.push(question.about("Leave it empty for none."));
    Flow::Stay
}
