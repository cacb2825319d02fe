//! The list that every choice is made from.
//!
//! A [`Picker`] holds [`Item`]s, narrows them as the user types, and calls back on keys. Whatever else a list needs
//! to remember goes in its `state`. [`Question`] asks for one line of text. Completion draws the same [`rows`].

mod draw;
mod item;
mod question;
pub mod rows;
mod search;
mod selection;

use std::rc::Rc;

use ratatui::layout::{Position, Rect, Size};
use ratatui::style::Style;
use ratatui::text::Line;

pub use self::item::{Item, Label, Mark};
pub use self::question::Question;
use self::rows::Columns;
pub use self::search::{Search, glimpse, narrow};
pub use self::selection::Selection;
use super::widgets::paragraph;
use super::{Action, Canvas, Context, Field, Flow, Key, Mouse, MouseButton, MouseKind, Overlay};

type Handler<T, S> = Rc<dyn Fn(&mut Picker<T, S>, &mut Context) -> Flow>;
type Listener<T, S> = Rc<dyn Fn(&mut Picker<T, S>, &mut Context)>;
type Preview<T, S> = Box<dyn Fn(&T, &S, usize, &Context) -> Vec<Line<'static>>>;
type Heading = Box<dyn Fn(usize) -> Vec<Line<'static>>>;

struct Binding<T, S> {
    action: Action,
    /// Empty for a key that is not shown.
    hint: &'static str,
    handler: Handler<T, S>,
}

pub struct Picker<T, S = ()> {
    pub title: String,
    /// Shown when there are no items.
    pub when_empty: String,
    pub state: S,
    items: Vec<Item<T>>,
    /// Indexes into `items`, in the order shown.
    shown: Vec<usize>,
    selection: Selection,
    search: Search,
    field: Field,
    bindings: Vec<Binding<T, S>>,
    on_move: Option<Listener<T, S>>,
    on_query: Option<Listener<T, S>>,
    preview: Option<Preview<T, S>>,
    heading: Heading,
    /// The most items it has held, so that it keeps its height.
    rows: usize,
    columns: Columns,
    /// Where the rows were last drawn.
    list_area: Rect,
}

impl<T: 'static> Picker<T> {
    pub fn new(title: impl Into<String>, items: Vec<Item<T>>) -> Self {
        Self::with_state(title, items, ())
    }

    /// A few answers to a question, with nothing to search.
    pub fn menu(title: impl Into<String>, items: Vec<Item<T>>) -> Self {
        Self::new(title, items).search(Search::None)
    }
}

impl<T: 'static, S: 'static> Picker<T, S> {
    /// It opens on the item marked as current, if there is one.
    pub fn with_state(title: impl Into<String>, items: Vec<Item<T>>, state: S) -> Self {
        let mut picker = Self {
            title: title.into(),
            heading: Box::new(|_| Vec::new()),
            when_empty: "Nothing here.".to_owned(),
            state,
            items: Vec::new(),
            shown: Vec::new(),
            selection: Selection::default(),
            search: Search::Names,
            field: Field::default(),
            bindings: Vec::new(),
            on_move: None,
            on_query: None,
            preview: None,
            rows: 1,
            columns: Columns::default(),
            list_area: Rect::ZERO,
        };
        picker.set_items(items);
        let current = picker.items.iter().position(|item| item.label.mark == Mark::Current);
        picker.selection.index = current.unwrap_or(0);
        picker
    }

    #[must_use]
    pub fn search(self, search: Search) -> Self {
        Self { search, ..self }
    }

    /// Shows the lines that `heading` gives for a width above the list.
    #[must_use]
    pub fn heading(self, heading: impl Fn(usize) -> Vec<Line<'static>> + 'static) -> Self {
        Self { heading: Box::new(heading), ..self }
    }

    /// Shows a paragraph above the list.
    #[must_use]
    pub fn about(self, text: impl Into<String>) -> Self {
        let text = text.into();
        self.heading(move |width| paragraph(&text, width, Style::new()))
    }

    #[must_use]
    pub fn when_empty(self, words: &str) -> Self {
        Self { when_empty: words.to_owned(), ..self }
    }

    #[must_use]
    pub fn with_query(mut self, query: &str) -> Self {
        if !query.is_empty() {
            self.field.set_text(query);
            self.narrow();
        }
        self
    }

    /// Runs `handler` on the keys of `action`, which then do nothing else. The first binding for a key wins.
    #[must_use]
    pub fn on(
        mut self,
        action: Action,
        hint: &'static str,
        handler: impl Fn(&mut Self, &mut Context) -> Flow + 'static,
    ) -> Self {
        self.bindings.push(Binding { action, hint, handler: Rc::new(handler) });
        self
    }

    /// Hands the selected value to `chosen` on the keys of `action`, and closes.
    #[must_use]
    pub fn on_pick(self, action: Action, hint: &'static str, chosen: impl Fn(&T, &mut Context) + 'static) -> Self {
        self.on(action, hint, move |picker, cx| {
            picker.selected().map(|value| chosen(value, cx)).map_or(Flow::Stay, |()| Flow::Close)
        })
    }

    /// [`Self::on_pick`] for Enter.
    #[must_use]
    pub fn on_choose(self, chosen: impl Fn(&T, &mut Context) + 'static) -> Self {
        self.on_pick(Action::Confirm, "choose", chosen)
    }

    /// Called when the user has moved to another item.
    #[must_use]
    pub fn on_move(self, moved: impl Fn(&mut Self, &mut Context) + 'static) -> Self {
        Self { on_move: Some(Rc::new(moved)), ..self }
    }

    /// Called when the query has changed.
    #[must_use]
    pub fn on_query(self, changed: impl Fn(&mut Self, &mut Context) + 'static) -> Self {
        Self { on_query: Some(Rc::new(changed)), ..self }
    }

    /// Shows the lines that `preview` gives for the selected value, the state and a width, where there is room.
    #[must_use]
    pub fn preview(self, preview: impl Fn(&T, &S, usize, &Context) -> Vec<Line<'static>> + 'static) -> Self {
        Self { preview: Some(Box::new(preview)), ..self }
    }

    pub fn query(&self) -> &str {
        self.field.text()
    }

    /// The values that match the query, in the order shown.
    pub fn shown(&self) -> impl DoubleEndedIterator<Item = &T> + ExactSizeIterator {
        self.shown.iter().map(|index| &self.items[*index].value)
    }

    /// The selection's place in [`Self::shown`].
    pub fn position(&self) -> usize {
        self.selection.index
    }

    pub fn selected(&self) -> Option<&T> {
        self.shown.get(self.selection.index).map(|index| &self.items[*index].value)
    }

    /// Moves to the first value that `wanted` accepts, and says whether there was one.
    pub fn select(&mut self, wanted: impl FnMut(&T) -> bool) -> bool {
        let position = self.shown().position(wanted);
        self.selection.index = position.unwrap_or(self.selection.index);
        position.is_some()
    }

    /// The query and the selection's place stay.
    pub fn set_items(&mut self, items: Vec<Item<T>>) {
        self.rows = self.rows.max(items.len());
        self.columns = Columns::of(items.iter().map(|item| &item.label));
        self.items = items;
        let place = self.selection;
        self.narrow();
        self.selection = place;
        self.selection.index = place.index.min(self.shown.len().saturating_sub(1));
    }

    fn narrow(&mut self) {
        self.shown = narrow(self.items.iter().map(|item| &item.label), self.field.text(), self.search);
        self.selection = Selection::default();
    }

    fn perform(&mut self, wanted: impl Fn(Action) -> bool, cx: &mut Context) -> Option<Flow> {
        let handler = self.bindings.iter().find(|binding| wanted(binding.action))?.handler.clone();
        Some(handler(self, cx))
    }

    fn notify(&mut self, listener: Option<Listener<T, S>>, cx: &mut Context) {
        if let Some(listener) = listener {
            listener(self, cx);
        }
    }

    fn edit_query(&mut self, edit: impl FnOnce(&mut Field, &Context), cx: &mut Context) {
        let before = self.query().to_owned();
        if self.search != Search::None {
            edit(&mut self.field, cx);
        }
        if self.query() != before {
            if self.search != Search::Own {
                self.narrow();
            }
            self.notify(self.on_query.clone(), cx);
            self.notify(self.on_move.clone(), cx);
        }
    }
}

impl<T: 'static, S: 'static> Overlay for Picker<T, S> {
    fn key(&mut self, key: Key, cx: &mut Context) -> Flow {
        let keymap = cx.keymap.clone();
        // A letter that is also a shortcut belongs to the query once there is one.
        let is_typing = key.text().is_some() && !self.query().is_empty();
        if let Some(flow) = self.perform(|action| !is_typing && keymap.is(key, action), cx) {
            return flow;
        }
        if keymap.is(key, Action::Cancel) {
            return Flow::Close;
        }
        match Selection::motion(key, &keymap, self.list_area.height) {
            Some(steps) => {
                self.selection.step(steps, self.shown.len());
                self.notify(self.on_move.clone(), cx);
            }

            None => self.edit_query(|field, cx| _ = field.key(key, &cx.keymap), cx),
        }
        Flow::Stay
    }

    fn paste(&mut self, text: &str, cx: &mut Context) -> Flow {
        self.edit_query(|field, _| field.paste(text), cx);
        Flow::Stay
    }

    /// A click selects a row, and a click on the selected row chooses it.
    fn mouse(&mut self, mouse: Mouse, cx: &mut Context) -> Flow {
        let selected = self.selection.index;
        let target = match mouse.kind {
            MouseKind::ScrollUp => selected.saturating_sub(1),
            MouseKind::ScrollDown => selected + 1,
            MouseKind::Down(MouseButton::Left) if self.list_area.contains(Position::new(mouse.column, mouse.row)) => {
                let clicked = self.selection.top + usize::from(mouse.row - self.list_area.y);
                if clicked == selected {
                    return self.perform(|action| action == Action::Confirm, cx).unwrap_or(Flow::Stay);
                }
                clicked
            }
            _ => return Flow::Stay,
        };
        if target < self.shown.len() {
            self.selection.index = target;
            self.notify(self.on_move.clone(), cx);
        }
        Flow::Stay
    }

    fn height(&self, room: Size) -> u16 {
        self.wanted_height(room)
    }

    fn draw(&mut self, area: Rect, canvas: &mut Canvas, cx: &Context) {
        self.draw_all(area, canvas, cx);
    }
}
