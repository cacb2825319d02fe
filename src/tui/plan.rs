//! The agent's plan: a panel beside the transcript in a wide terminal, and one row under it in a narrow one.

use ratatui::layout::Rect;
use ratatui::style::Modifier;
use ratatui::text::{Line, Span};

use super::transcript::TranscriptView;
use super::widgets::draw_lines;
use super::{Canvas, Context};
use crate::protocol::{FileChange, Plan, PlanRound, PlanStep, StepStatus};
use crate::render::{Theme, diff, text};

const PANEL_FROM: u16 = 120;
const PANEL_COLUMNS: u16 = 32;
/// The transcript keeps at least this many rows before the plan gets one.
const ROW_FROM: u16 = 4;
const MOST_FILES: usize = 8;

/// Draws the plan if there is one, and takes its room out of `area`.
pub fn draw(area: &mut Rect, transcript: &mut TranscriptView, canvas: &mut Canvas, cx: &Context) {
    let Some((plan, round)) = cx.state.plan.as_ref().and_then(|plan| Some((plan, plan.rounds.last()?))) else { return };
    if area.width >= PANEL_FROM {
        area.width -= PANEL_COLUMNS;
        let edge = Rect { x: area.right(), width: 1, ..*area };
        edge.rows().for_each(|row| canvas.line(row, &Line::styled("│", cx.theme.style("rule"))));
        let inside = Rect { x: edge.x + 2, width: PANEL_COLUMNS - 3, ..*area };
        draw_lines(inside, &panel(plan, round, transcript.changes(), inside, &cx.theme), canvas);
    } else if let Some(step) = round.current().filter(|_| area.height > ROW_FROM) {
        area.height -= 1;
        let row = Rect { x: area.x + 1, y: area.bottom(), width: area.width.saturating_sub(2), height: 1 };
        let mut line = Line::from(heading(round, &cx.theme));
        let room = usize::from(row.width).saturating_sub(line.width() + 3);
        let words = text::clip(&text::one_line(&step.text), room).into_owned();
        line.extend([Span::styled(" ▸ ", cx.theme.style("tool.running")), words.into()]);
        canvas.line(row, &line);
    }
}

fn heading(round: &PlanRound, theme: &Theme) -> Span<'static> {
    let (done, total) = round.progress();
    Span::styled(format!("Plan {done}/{total}"), theme.style("label"))
}

fn panel(plan: &Plan, round: &PlanRound, changed: &[FileChange], area: Rect, theme: &Theme) -> Vec<Line<'static>> {
    let (width, height) = (usize::from(area.width), usize::from(area.height));
    let mut files = files(changed, width, theme);
    files.truncate(height / 3);
    let room = height.saturating_sub(1 + files.len());

    let (mut rows, mut current) = (Vec::new(), None);
    for round in &plan.rounds {
        rows.extend((!rows.is_empty()).then(Line::default));
        for phase in &round.phases {
            let name = text::clip(&text::one_line(&phase.name), width).into_owned();
            rows.extend((!name.is_empty()).then(|| Line::styled(name, theme.style("accent"))));
            for step in &phase.steps {
                current = current.or((step.status == StepStatus::InProgress).then_some(rows.len()));
                rows.extend(step_rows(step, width, theme));
            }
        }
    }
    // The end shows, unless that would hide the current step.
    let last_start = rows.len().saturating_sub(room);
    let start = current.map_or(last_start, |current| last_start.min(current.saturating_sub(room / 3)));
    let more = || Line::styled("… /plan-status", theme.style("hint"));
    let mut shown: Vec<Line> = rows.into_iter().skip(start).take(room).collect();
    if let [first, _, .., last] = &mut shown[..] {
        if start > 0 {
            *first = more();
        }
        if start < last_start {
            *last = more();
        }
    }
    [vec![heading(round, theme).into()], shown, files].concat()
}

fn step_rows(step: &PlanStep, width: usize, theme: &Theme) -> Vec<Line<'static>> {
    let plain = theme.style("text");
    let (mark, scope, style) = match step.status {
        StepStatus::Pending => ("○ ", "muted", plain),
        StepStatus::InProgress => ("▸ ", "tool.running", theme.style("label")),
        StepStatus::Completed => ("✓ ", "success", plain),
        StepStatus::Abandoned => ("✗ ", "muted", theme.style("muted").add_modifier(Modifier::CROSSED_OUT)),
    };
    let hanging = |mark: Span<'static>, words: &str, style| {
        let indent = Span::raw(" ".repeat(mark.width()));
        let rows = text::wrap(&text::one_line(words), width - mark.width());
        let leads = [mark].into_iter().chain(std::iter::repeat(indent));
        leads.zip(rows).map(move |(lead, row)| Line::from(vec![lead, Span::styled(row, style)]))
    };
    let notes = step.notes.iter().flat_map(|note| hanging(Span::styled("  · ", theme.style("muted")), note, plain));
    hanging(Span::styled(mark, theme.style(scope)), &step.text, style).chain(notes).collect()
}

fn files(changed: &[FileChange], width: usize, theme: &Theme) -> Vec<Line<'static>> {
    let row = |file: &FileChange| {
        let span = |(count, scope): (String, &str)| Span::styled(format!(" {count}"), theme.style(scope));
        let counts = Vec::from_iter(diff::counts(std::slice::from_ref(file)).map(span));
        let room = width.saturating_sub(counts.iter().map(Span::width).sum());
        let path = text::clip_start(&text::one_line(&file.path), room).into_owned();
        [path.into()].into_iter().chain(counts).collect()
    };
    let title = if changed.len() > MOST_FILES { format!("Changed {}", changed.len()) } else { "Changed".into() };
    let top = [Line::default(), Line::styled(title, theme.style("label"))].into_iter().filter(|_| !changed.is_empty());
    top.chain(changed[changed.len().saturating_sub(MOST_FILES)..].iter().map(row)).collect()
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use super::*;
    use crate::protocol::PlanPhase;
    use crate::tui::rig::Rig;

    fn round(name: &str, steps: impl IntoIterator<Item = (String, StepStatus)>) -> PlanRound {
        let steps = steps.into_iter().map(|(text, status)| PlanStep { text, status, notes: Vec::new() }).collect();
        PlanRound { phases: vec![PlanPhase { name: name.into(), steps }] }
    }

    fn show(rig: &mut Rig, rounds: Vec<PlanRound>) {
        rig.change_state(|state| state.plan = Some(Arc::new(Plan { rounds })));
    }

    fn panel_of(rig: &mut Rig) -> Vec<String> {
        let screen = rig.screen();
        let rows = screen.lines().filter_map(|row| Some(row.split_once('│')?.1.trim_end().to_owned()));
        rows.filter(|row| !row.is_empty()).collect()
    }

    #[tokio::test]
    async fn a_wide_terminal_has_a_panel_with_history_and_notes_and_a_narrow_one_a_row() {
        let mut rig = Rig::new(120, 20);
        assert!(panel_of(&mut rig).is_empty());
        let old = round("", [("Read".into(), StepStatus::Completed), ("Guess".into(), StepStatus::Abandoned)]);
        let statuses = [StepStatus::Completed, StepStatus::InProgress, StepStatus::Pending];
        let mut new =
            round("Fix", ["Find the cause", "Mend total()", "Run the tests"].map(Into::into).into_iter().zip(statuses));
        new.phases[0].steps[0].notes.push("The percentage is used as a fraction.".into());
        show(&mut rig, vec![old, new]);
        let expected = [
            " Plan 1/3",
            " ✓ Read",
            " ✗ Guess",
            " Fix",
            " ✓ Find the cause",
            "   · The percentage is used as",
            "     a fraction.",
            " ▸ Mend total()",
            " ○ Run the tests",
        ];
        assert_eq!(panel_of(&mut rig), expected);

        rig.resize(119, 20).change_state(|state| _ = state.statuses.insert("jobs".into(), "2 jobs".into()));
        assert!(panel_of(&mut rig).is_empty());
        rig.snapshot("plan-row");

        show(&mut rig, vec![round("", [("Read".into(), StepStatus::Completed)])]);
        assert!(
            !rig.change_state(|state| state.running = true).screen().contains("Plan"),
            "a finished plan has no row"
        );
    }

    #[tokio::test]
    async fn the_current_step_of_a_long_plan_is_in_sight_at_any_size() {
        let mut rig = Rig::new(120, 20);
        let status = |number: usize| match number {
            ..40 => StepStatus::Completed,
            40 => StepStatus::InProgress,
            _ => StepStatus::Pending,
        };
        show(&mut rig, vec![round("", (0..100).map(|number| (format!("步骤 \x1b[2J{number}"), status(number))))]);
        let panel = panel_of(&mut rig);
        assert!(panel.iter().any(|row| row.starts_with(" ▸") && row.ends_with("步骤 ␛[2J40")), "{panel:#?}");
        assert_eq!([&panel[1], &panel[panel.len() - 1]], [" … /plan-status"; 2]);
        for (width, height) in
            [1, 2, 9, 119, 120, 121].into_iter().flat_map(|width| (1..12).map(move |height| (width, height)))
        {
            assert!(!rig.resize(width, height).screen().contains('\x1b'));
        }
    }
}
