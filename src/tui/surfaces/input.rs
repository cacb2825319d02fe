//! Keys and the mouse as Pi's components expect them.

use ratatui::layout::Rect;
use serde::Deserialize;
use serde_json::{Value, json};
use termina::event::Modifiers;

use crate::tui::tty::Received;
use crate::tui::{Key, KeyCode, Mouse, MouseButton, MouseKind};

/// What the host made of an input.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Verdict {
    Used,
    Unused,
    /// A listener put this in its place.
    Key(String),
    Text(String),
}

impl Verdict {
    /// What is left of `received` for pim.
    pub fn leaves(self, received: Received) -> Option<Received> {
        match self {
            Self::Used => None,
            Self::Unused => Some(received),
            Self::Key(name) => name.parse().ok().map(Received::Key),
            Self::Text(text) => Some(Received::Paste(text)),
        }
    }
}

/// The parameters of `screen_input`. `slot` is where the view is.
pub fn encode(received: &Received, slot: Rect) -> Option<Value> {
    Some(match received {
        Received::Key(key) => json!({ "data": bytes(*key)? }),
        Received::Paste(text) => json!({ "data": format!("\x1b[200~{text}\x1b[201~") }),
        Received::Mouse(mouse) => json!({ "mouse": event(*mouse, slot)? }),
        _ => return None,
    })
}

/// The oldest form that says which key it is, since components often compare bytes. Failing that, kitty's.
fn bytes(key: Key) -> Option<String> {
    let bits = [(Modifiers::SHIFT, 1), (Modifiers::ALT, 2), (Modifiers::CONTROL, 4), (Modifiers::SUPER, 8)];
    let held = 1 + bits.iter().filter(|(bit, _)| key.modifiers().contains(*bit)).map(|(_, value)| value).sum::<u8>();
    let letter = |end: char| if held == 1 { format!("\x1b[{end}") } else { format!("\x1b[1;{held}{end}") };
    let tilde = |number: u8| if held == 1 { format!("\x1b[{number}~") } else { format!("\x1b[{number};{held}~") };
    let plain = |code: char| if held == 1 { code.into() } else { format!("\x1b[{};{held}u", u32::from(code)) };
    Some(match key.code() {
        KeyCode::Char(code @ ('a'..='g' | 'k' | 'l' | 'n'..='z')) if held == 5 => char::from(code as u8 & 0x1f).into(),
        KeyCode::Char(code) => plain(code),
        KeyCode::Tab if held == 2 => "\x1b[Z".to_owned(),
        KeyCode::Tab => plain('\t'),
        KeyCode::Enter => plain('\r'),
        KeyCode::Escape => plain('\x1b'),
        KeyCode::Backspace => plain('\x7f'),
        KeyCode::Up => letter('A'),
        KeyCode::Down => letter('B'),
        KeyCode::Right => letter('C'),
        KeyCode::Left => letter('D'),
        KeyCode::End => letter('F'),
        KeyCode::Home => letter('H'),
        KeyCode::Insert => tilde(2),
        KeyCode::Delete => tilde(3),
        KeyCode::PageUp => tilde(5),
        KeyCode::PageDown => tilde(6),
        KeyCode::Function(number) => {
            tilde(*[11, 12, 13, 14, 15, 17, 18, 19, 20, 21, 23, 24].get(usize::from(number).checked_sub(1)?)?)
        }
        _ => return None,
    })
}

fn event(Mouse { kind, column, row, modifiers }: Mouse, slot: Rect) -> Option<Value> {
    let (kind, button, wheel) = match kind {
        MouseKind::Down(MouseButton::Left) => ("press", "left", 0),
        MouseKind::Drag(MouseButton::Left) => ("drag", "left", 0),
        MouseKind::Up(MouseButton::Left) => ("release", "left", 0),
        MouseKind::ScrollUp => ("wheel", "none", -1),
        MouseKind::ScrollDown => ("wheel", "none", 1),
        _ => return None,
    };
    let [shift, alt, ctrl] = [Modifiers::SHIFT, Modifiers::ALT, Modifiers::CONTROL].map(|bit| modifiers.contains(bit));
    Some(json!({
        "type": kind, "button": button, "wheelDelta": wheel, "shift": shift, "alt": alt, "ctrl": ctrl,
        "screenX": column, "screenY": row, "x": column, "y": i32::from(row) - i32::from(slot.y),
        "width": slot.width, "height": slot.height,
    }))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_key_is_sent_in_the_oldest_form_that_names_it() {
        for (name, expected) in [
            ("L", "L"),
            ("é", "é"),
            ("esc", "\x1b"),
            ("ctrl+c", "\x03"),
            ("ctrl+j", "\x1b[106;5u"),
            ("ctrl+alt+p", "\x1b[112;7u"),
            ("shift+enter", "\x1b[13;2u"),
            ("shift+tab", "\x1b[Z"),
            ("up", "\x1b[A"),
            ("alt+left", "\x1b[1;3D"),
            ("f5", "\x1b[15~"),
        ] {
            assert_eq!(bytes(name.parse().unwrap()).as_deref(), Some(expected), "{name}");
        }
    }
}
