//! `/resume`: the list of sessions, to open, rename and delete.

use std::path::{Path, PathBuf};

use jiff::Timestamp;
use ratatui::text::Line;

use super::sessions::go_to;
use crate::hub::{Ownership, Target};
use crate::os::paths;
use crate::protocol::Command;
use crate::render::{amount, text};
use crate::repo::git::Branches;
use crate::session::store::{self, Deleted, SessionSummary};
use crate::tui::picker::{Item, Picker, Question, Search};
use crate::tui::widgets::{markdown_start, paragraph};
use crate::tui::{Action, Context, Field, Flow};

#[derive(Default)]
pub struct View {
    /// The latest first.
    sessions: Vec<SessionSummary>,
    branches: Branches,
    all_folders: bool,
    only_named: bool,
    shows_paths: bool,
    longest_first: bool,
}

type List = Picker<SessionSummary, View>;

pub fn open(cx: &mut Context) {
    let toggle = |switch: fn(&mut View) -> &mut bool| {
        move |list: &mut List, cx: &mut Context| {
            *switch(&mut list.state) ^= true;
            fill(list, cx);
            Flow::Stay
        }
    };
    let list = List::with_state("Sessions", Vec::new(), View::default())
        .search(Search::Prose)
        .preview(preview)
        .on_pick(Action::Confirm, "resume", resume)
        .on(Action::Complete, "all folders", |list, cx| {
            list.state.all_folders ^= true;
            load(list.state.all_folders, cx);
            Flow::Stay
        })
        .on(Action::SessionRename, "rename", rename)
        .on(Action::SessionDelete, "delete", delete)
        .on(
            Action::SessionDeleteIfNoQuery,
            "",
            |list, cx| if list.query().is_empty() { delete(list, cx) } else { Flow::Stay },
        )
        .on(Action::SessionToggleNamed, "named", toggle(|view| &mut view.only_named))
        .on(Action::SessionToggleSort, "order", toggle(|view| &mut view.longest_first))
        .on(Action::SessionTogglePath, "paths", toggle(|view| &mut view.shows_paths));
    cx.push(list.when_empty("Looking…"));
    load(false, cx);
}

fn load(all_folders: bool, cx: &mut Context) {
    let config = cx.config.clone();
    let read = move || match all_folders {
        true => (store::list_all(&config), Branches::default()),
        false => (store::list(&config, &config.cwd), Branches::read(&config.cwd)),
    };
    cx.spawn_blocking(read, move |found, cx| {
        cx.change(move |list: &mut List, cx| {
            if list.state.all_folders == all_folders {
                (list.state.sessions, list.state.branches) = found;
                fill(list, cx);
            }
        });
    });
}

fn reload(cx: &mut Context) {
    cx.change(|list: &mut List, cx| load(list.state.all_folders, cx));
}

fn fill(list: &mut List, cx: &Context) {
    let (view, home, now) = (&list.state, cx.config.env.home(), Timestamp::now());
    let item = |session: &SessionSummary| {
        let place = match view {
            View { shows_paths: true, .. } => paths::with_tilde(&session.path, &home),
            View { all_folders: true, .. } => paths::with_tilde(&session.cwd, &home),
            _ => String::new(),
        };
        let note = match view.longest_first {
            true => amount::count(session.message_count, "message"),
            false => branch_and_age(session, &view.branches, now),
        };
        let branch = view.branches.at(session.modified).unwrap_or_default();
        Item::new(session.clone(), title(session))
            .detail(place)
            .note(note)
            .keywords(format!("{} {} {} {branch}", session.first_prompt, session.last_reply, session.id))
            .current(is_open(&session.path, cx))
    };
    let mut items: Vec<_> =
        view.sessions.iter().filter(|session| !view.only_named || session.name.is_some()).map(item).collect();
    if view.longest_first {
        items.sort_by_key(|item| std::cmp::Reverse(item.value.message_count));
    }
    let kind = if view.only_named { "named sessions" } else { "sessions" };
    let folders = if view.all_folders { "any folder" } else { "this folder" };
    list.title = format!("{}{} in {folders}", kind[..1].to_uppercase(), &kind[1..]);
    list.when_empty = format!("No {kind} in {folders}.");
    let selected = list.selected().map(|session| session.path.clone());
    list.set_items(items);
    list.select(|session| selected.as_ref().map_or_else(|| !is_open(&session.path, cx), |path| *path == session.path));
}

fn is_open(path: &Path, cx: &Context) -> bool {
    cx.state.file.as_deref() == Some(path)
}

pub fn title(session: &SessionSummary) -> &str {
    let prompt = Some(session.first_prompt.as_str()).filter(|prompt| !prompt.trim().is_empty());
    session.name.as_deref().or(prompt).unwrap_or("(no prompt)")
}

/// `main · 2h`
pub fn branch_and_age(session: &SessionSummary, branches: &Branches, now: Timestamp) -> String {
    const BRANCH_CELLS: usize = 16;
    let age = age(session.modified, now);
    match branches.at(session.modified) {
        Some(branch) => format!("{} · {age}", text::clip(&text::one_line(branch), BRANCH_CELLS)),
        None => age,
    }
}

/// `now`, `5m`, `2h`, `3d`, `4mo`, `1y`.
pub(super) fn age(then: Timestamp, now: Timestamp) -> String {
    const UNITS: [(i64, &str); 5] = [(365 * 86_400, "y"), (30 * 86_400, "mo"), (86_400, "d"), (3600, "h"), (60, "m")];
    let seconds = now.as_second() - then.as_second();
    let unit = UNITS.iter().find(|(length, _)| seconds >= *length);
    unit.map_or("now".into(), |(length, unit)| format!("{}{unit}", seconds / length))
}

fn preview(session: &SessionSummary, _: &View, width: usize, cx: &Context) -> Vec<Line<'static>> {
    const PROMPT_ROWS: usize = 3;
    let forked = if session.parent.is_some() { " · forked" } else { "" };
    let folder = paths::with_tilde(&session.cwd, &cx.config.env.home());
    let facts = format!("{}{forked} · {}", amount::count(session.message_count, "message"), text::one_line(&folder));
    let mut lines = vec![Line::styled(text::clip(&facts, width).into_owned(), cx.theme.style("hint"))];
    let prompt = paragraph(&format!("> {}", session.first_prompt), width, cx.theme.style("label"));
    lines.extend(prompt.into_iter().take(PROMPT_ROWS).chain([Line::default()]));
    lines.extend(markdown_start(&session.last_reply, width, &cx.theme));
    lines
}

fn resume(session: &SessionSummary, cx: &mut Context) {
    let path = session.path.clone();
    if is_open(&path, cx) {
        return cx.flash("That session is open");
    }
    if session.cwd.as_os_str().is_empty() || session.cwd.is_dir() {
        return go_to(Target::File(path), "Resumed", cx);
    }
    let ways = vec![
        Item::new(Target::FileHere(path.clone()), "Continue here").detail("You are asked again next time"),
        Item::new(Target::Copy { source: path, id: None }, "Fork it here").detail("The original stays as it is"),
    ];
    let menu = Picker::menu("The session's folder is gone", ways)
        .about(format!("It ran in {}.", paths::with_tilde(&session.cwd, &cx.config.env.home())));
    cx.push(menu.on_choose(|target, cx| go_to(target.clone(), "Resumed", cx)));
}

fn rename(list: &mut List, cx: &mut Context) -> Flow {
    let Some(session) = list.selected() else { return Flow::Stay };
    let (path, field) = (session.path.clone(), Field::with_text(session.name.as_deref().unwrap_or_default()));
    cx.push(Question::new("Name the session", field, move |name, cx| {
        let (path, name) = (path.clone(), name.to_owned());
        if is_open(&path, cx) {
            cx.attempt(cx.session.tell(Command::SetName { name }), |(), cx| reload(cx));
        } else {
            change_file(path, move |path| store::rename(path, &name).map(|()| "Renamed"), cx);
        }
        Ok(())
    }));
    Flow::Stay
}

fn delete(list: &mut List, cx: &mut Context) -> Flow {
    let Some(session) = list.selected() else { return Flow::Stay };
    if is_open(&session.path, cx) {
        cx.flash("The open session cannot be deleted");
        return Flow::Stay;
    }
    let answers = vec![Item::new(None, "Keep it"), Item::new(Some(session.path.clone()), "Delete it")];
    let about = format!(
        "{} ({})",
        text::clip(&text::one_line(title(session)), 200),
        amount::count(session.message_count, "message")
    );
    cx.push(Picker::menu("Delete this session?", answers).about(about).on_choose(|path, cx| {
        let (Some(path), config) = (path.clone(), cx.config.clone()) else { return };
        let words = |deleted| if deleted == Deleted::Trashed { "Moved to the trash" } else { "Deleted" };
        change_file(path, move |path| store::delete(&config, path).map(words), cx);
    }));
    Flow::Stay
}

/// Holds the session's lock meanwhile, so that a session that another pim has open is left alone.
fn change_file(
    path: PathBuf,
    change: impl FnOnce(&Path) -> anyhow::Result<&'static str> + Send + 'static,
    cx: &mut Context,
) {
    let pim_dir = cx.config.pim_dir.clone();
    let locked = move || Ownership::take(&pim_dir, &path).and_then(|_lock| change(&path));
    cx.spawn_blocking(locked, |outcome, cx| {
        match outcome {
            Ok(words) => cx.flash(words),
            Err(error) => cx.fail(&error),
        }
        reload(cx);
    });
}
