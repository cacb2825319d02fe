//! Keeps labels readable on a fill that the diagram chose without knowing the theme.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::{Captures, Regex};

static FILLED: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"(?m)\b(?:style|classDef)\s[^\n;]*?(?<fill>\bfill:\s*#(?<hex>(?:[0-9a-fA-F]{3}){1,2})\b)[^\n;]*";
    Regex::new(pattern).expect("the pattern is valid")
});

/// Gives each style that has a `fill` and no `color` a dark or a light one, whichever stands out.
pub fn for_fills(source: &str) -> Cow<'_, str> {
    FILLED.replace_all(source, |style: &Captures| {
        let has_color = style[0].split([' ', ',']).any(|property| property.starts_with("color:"));
        if has_color {
            return style[0].to_owned();
        }
        let ink = if is_pale(&style["hex"]) { "#1b1d24" } else { "#ffffff" };
        style[0].replacen(&style["fill"], &format!("{},color:{ink}", &style["fill"]), 1)
    })
}

/// The first digit of each channel is precise enough.
fn is_pale(hex: &str) -> bool {
    let channels = hex.chars().step_by(hex.len() / 3).filter_map(|digit| digit.to_digit(16));
    channels.zip([3, 6, 1]).map(|(level, weight)| level * weight).sum::<u32>() > 80
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_fill_without_a_colour_gets_one_that_stands_out() {
        for (written, drawn) in [
            ("style A fill:#f9f,stroke:#333", "style A fill:#f9f,color:#1b1d24,stroke:#333"),
            ("classDef db stroke:#fff, fill: #0B3D91;", "classDef db stroke:#fff, fill: #0B3D91,color:#ffffff;"),
            ("style A fill:#e1f5fe\nstyle B color:red", "style A fill:#e1f5fe,color:#1b1d24\nstyle B color:red"),
            ("style A fill:#fff,color:#c00", "style A fill:#fff,color:#c00"),
            ("A[fill:#fff] --> B", "A[fill:#fff] --> B"),
        ] {
            assert_eq!(super::for_fills(written), drawn);
        }
    }
}
