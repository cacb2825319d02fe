//! Fits the segments into one row, and joins them.

use ratatui::style::{Color, Modifier, Style};
use ratatui::text::{Line, Span};

use super::segments::{Kind, Segment};
use crate::render::{Theme, text};

/// A space on each side of a segment's text.
const PADDING: usize = 2;
/// The session's name is left out rather than cut shorter than this.
const SHORTEST_NAME: usize = 8;

/// The session's `name` gets only the room that the segments leave.
pub fn line(mut segments: Vec<Segment>, name: &str, theme: &Theme, nerd_font: bool, width: usize) -> Line<'static> {
    fit(&mut segments, width);
    let gap = width.saturating_sub(needed(&segments));
    let (left, right): (Vec<_>, Vec<_>) =
        segments.iter().partition(|segment| matches!(segment.kind, Kind::Folder | Kind::Git));
    let style = |segment: &&Segment| theme.style(segment.scope);
    let mut spans = Vec::new();
    for (at, segment) in left.iter().enumerate() {
        spans.extend(body(segment, style(segment)));
        let arrows = nerd_font.then_some(["\u{e0b0}", "\u{e0b1}"]);
        spans.push(edge(style(segment), left.get(at + 1).map(style), arrows));
    }
    let (name, room) = (text::one_line(name), gap.saturating_sub(PADDING));
    let name = text::clip(&name, room);
    let name = if room >= SHORTEST_NAME { format!(" {name}") } else { String::new() };
    let rest = " ".repeat(gap - text::width(&name));
    spans.extend([Span::styled(name, theme.style("muted")), Span::raw(rest)]);
    for (at, segment) in right.iter().enumerate() {
        let arrows = nerd_font.then_some(["\u{e0b2}", "\u{e0b3}"]);
        spans.push(edge(style(segment), right[..at].last().map(style), arrows));
        spans.extend(body(segment, style(segment)));
    }
    Line::from(spans)
}

fn needed(segments: &[Segment]) -> usize {
    let text =
        |segment: &Segment| [segment.icon, &segment.name, &segment.detail].map(text::width).iter().sum::<usize>();
    segments.iter().map(|segment| text(segment) + PADDING + 1).sum()
}

/// Shortens long names while they stay recognisable; past that, drops a segment and tries again.
fn fit(segments: &mut Vec<Segment>, width: usize) {
    while needed(segments) > width {
        let alone = segments.len() == 1;
        let shortest = |segment: &Segment| match segment.kind {
            _ if alone => 0,
            Kind::Git => 6,
            _ => 8,
        };
        let mut rooms = Vec::from_iter(segments.iter().map(|segment| text::width(&segment.name)));
        let shrink_longest = |_| {
            let spare = rooms.iter_mut().zip(&*segments).filter(|(room, segment)| **room > shortest(segment));
            spare.max_by_key(|(room, _)| **room).map(|(room, _)| *room -= 1).is_some()
        };
        if (width..needed(segments)).all(shrink_longest) || alone {
            for (segment, room) in segments.iter_mut().zip(rooms) {
                let clip = if segment.kind == Kind::Folder { text::clip_start } else { text::clip };
                segment.name = clip(&segment.name, room).into_owned();
            }
            return;
        }
        let least = segments.iter().map(|segment| segment.kind).min();
        segments.retain(|segment| Some(segment.kind) != least);
    }
}

fn body(Segment { kind, icon, name, detail, .. }: &Segment, style: Style) -> [Span<'static>; 3] {
    let bold_from = if *kind == Kind::Folder { name.rfind('/').map_or(0, |slash| slash + 1) } else { name.len() };
    let (plain, bold) = name.split_at(bold_from);
    [
        Span::styled(format!(" {icon}{plain}"), style),
        Span::styled(bold.to_owned(), style.bold()),
        Span::styled(format!("{detail} "), style),
    ]
}

/// The cell between a segment and its neighbour towards the middle: a solid or thin arrow, a bar, or a gap.
fn edge(own: Style, neighbour: Option<Style>, arrows: Option<[&'static str; 2]>) -> Span<'static> {
    let fill = |style: Style| if style.add_modifier.contains(Modifier::REVERSED) { style.fg } else { style.bg };
    let beyond = neighbour.and_then(fill);
    match (fill(own), arrows) {
        (Some(_), Some([_, thin])) if fill(own) == beyond => Span::styled(thin, own),
        (Some(color), Some([solid, _])) => {
            Span::styled(solid, Style::new().fg(color).bg(beyond.unwrap_or(Color::Reset)))
        }
        (None, _) if neighbour.is_some() => Span::raw("│"),
        _ => Span::raw(" "),
    }
}
