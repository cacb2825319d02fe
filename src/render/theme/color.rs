//! Colours as theme files write them. The Oklab and Okhsl formulas are Björn Ottosson's.

use ratatui::style::Color;

/// A name such as `bright-red`, `default`, an index, `#0af`, `#00aaff`, `oklch(62% 0.1 200)` or `okhsl(250 60% 55%)`.
pub fn parse(written: &str) -> Option<Color> {
    let written = written.trim().to_ascii_lowercase();
    if let Some(digits) = written.strip_prefix('#') {
        let digits: Vec<u8> = digits.chars().map(|digit| Some(digit.to_digit(16)? as u8)).collect::<Option<_>>()?;
        return match digits[..] {
            [r, g, b] => Some(Color::Rgb(r * 17, g * 17, b * 17)),
            [r, r2, g, g2, b, b2] => Some(Color::Rgb(r * 16 + r2, g * 16 + g2, b * 16 + b2)),
            _ => None,
        };
    }
    if let Some((function, arguments)) = written.strip_suffix(')').and_then(|call| call.split_once('(')) {
        let numbers: Vec<f64> = arguments.split_whitespace().map(number).collect::<Option<_>>()?;
        let unit = |value: f64| (0.0..=1.0).contains(&value);
        return match (function, &numbers[..]) {
            ("oklch", &[lightness, chroma, hue]) if unit(lightness) && chroma >= 0.0 => {
                Some(srgb(lightness, chroma.min(most_chroma(lightness, hue)), hue))
            }
            ("okhsl", &[hue, saturation, lightness]) if unit(saturation) && unit(lightness) => {
                Some(okhsl(hue, saturation, lightness))
            }
            _ => None,
        };
    }
    match written.as_str() {
        "" | "default" => Some(Color::Reset),
        // ratatui's `white` is the bright one, and it calls the plain one `gray`.
        "white" => Some(Color::Gray),
        name => name.parse().ok().map(|color| match color {
            Color::Indexed(index @ 0..16) => ANSI[usize::from(index)],
            other => other,
        }),
    }
}

/// By name rather than index, since their escape codes are shorter and older terminals know them.
pub const ANSI: [Color; 16] = {
    use Color::*;
    [
        Black,
        Red,
        Green,
        Yellow,
        Blue,
        Magenta,
        Cyan,
        Gray,
        DarkGray,
        LightRed,
        LightGreen,
        LightYellow,
        LightBlue,
        LightMagenta,
        LightCyan,
        White,
    ]
};

/// The place of a named colour in [`ANSI`].
pub fn ansi_index(color: Color) -> Option<u8> {
    ANSI.iter().zip(0..).find(|(known, _)| **known == color).map(|(_, index)| index)
}

/// Red, green and blue of a terminal's fixed colours, which are those from 16 up.
pub fn fixed(index: u8) -> [u8; 3] {
    let level = |step: u8| if step == 0 { 0 } else { 55 + 40 * step };
    match index.saturating_sub(16) {
        cube @ 0..216 => [cube / 36, cube / 6 % 6, cube % 6].map(level),
        grey => [8 + 10 * (grey - 216); 3],
    }
}

/// The closest of the 240 fixed colours of a 256-colour terminal.
pub fn approximate(color: Color) -> Color {
    let Color::Rgb(red, green, blue) = color else { return color };
    let distance = |index: &u8| {
        fixed(*index).into_iter().zip([red, green, blue]).map(|(a, b)| u32::from(a.abs_diff(b)).pow(2)).sum::<u32>()
    };
    (16..=255).min_by_key(distance).map_or(color, Color::Indexed)
}

fn number(written: &str) -> Option<f64> {
    let value = match written.strip_suffix('%') {
        Some(percent) => percent.parse::<f64>().ok()? / 100.0,
        None => written.trim_end_matches("deg").parse().ok()?,
    };
    value.is_finite().then_some(value)
}

fn linear_rgb(lightness: f64, chroma: f64, hue: f64) -> [f64; 3] {
    let (b, a) = hue.to_radians().sin_cos();
    let cone = |of_a: f64, of_b: f64| (lightness + chroma * (of_a * a + of_b * b)).powi(3);
    let (l, m, s) = (cone(0.39633778, 0.21580376), cone(-0.10556135, -0.06385417), cone(-0.08948418, -1.29148555));
    [
        4.07674166 * l - 3.30771159 * m + 0.23096993 * s,
        -1.26843800 * l + 2.60975740 * m - 0.34131940 * s,
        -0.00419609 * l - 0.70341861 * m + 1.70761470 * s,
    ]
}

fn srgb(lightness: f64, chroma: f64, hue: f64) -> Color {
    let encode = |linear: f64| if linear < 0.0031308 { 12.92 * linear } else { 1.055 * linear.powf(1.0 / 2.4) - 0.055 };
    let [red, green, blue] = linear_rgb(lightness, chroma, hue).map(|linear| (encode(linear) * 255.0).round() as u8);
    Color::Rgb(red, green, blue)
}

/// The largest value up to 1 for which `holds` is true.
fn largest(holds: impl Fn(f64) -> bool) -> f64 {
    (1..=24).map(|power| 0.5_f64.powi(power)).fold(0.0, |low, step| if holds(low + step) { low + step } else { low })
}

fn most_chroma(lightness: f64, hue: f64) -> f64 {
    largest(|chroma| linear_rgb(lightness, chroma, hue).iter().all(|channel| (0.0..=1.0).contains(channel)))
}

fn okhsl(hue: f64, saturation: f64, lightness: f64) -> Color {
    let l = lightness * (lightness + 0.206) / (1.206 / 1.03 * (lightness + 0.03));
    if saturation == 0.0 || lightness == 0.0 || lightness == 1.0 {
        return srgb(l, 0.0, hue);
    }
    // The cusp is the most colourful point of the hue: the slopes of the gamut run from it to black and to white.
    let to_black = largest(|slope| linear_rgb(1.0, slope, hue).iter().all(|channel| *channel >= 0.0));
    let cusp = linear_rgb(1.0, to_black, hue).into_iter().fold(0.0, f64::max).cbrt().recip();
    let to_white = cusp * to_black / (1.0 - cusp);

    let (b, a) = hue.to_radians().sin_cos();
    let fit =
        |terms: [(f64, f64); 5]| terms.iter().rev().fold(0.0, |sum, (one, of_b)| sum * a + one + of_b * b).recip();
    let smooth_black = 0.115170
        + fit([
            (7.447790, 4.159012),
            (-2.195573, 1.751984),
            (-2.137049, -10.023010),
            (-4.248946, 5.387708),
            (4.698910, 0.0),
        ]);
    let smooth_white = 0.112396
        + fit([
            (1.613203, -0.681244),
            (0.403706, 0.901481),
            (-0.270879, 0.612240),
            (0.002992, -0.453996),
            (-0.146619, 0.0),
        ]);
    let soft_min = |dark: f64, light: f64, power: f64| {
        ((l * dark).powf(-power) + ((1.0 - l) * light).powf(-power)).powf(-1.0 / power)
    };
    let most = most_chroma(l, hue);
    let middle = 0.9 * most / (l * to_black).min((1.0 - l) * to_white) * soft_min(smooth_black, smooth_white, 4.0);
    let least = soft_min(0.4, 0.8, 2.0);

    let ease = |t: f64, slope: f64, span: f64| t * slope / (1.0 - (1.0 - slope / span) * t);
    let chroma = match saturation {
        ..0.8 => ease(saturation / 0.8, 0.8 * least, middle),
        _ => middle + ease((saturation - 0.8) / 0.2, 0.3125 * middle * middle / least, most - middle),
    };
    srgb(l, chroma, hue)
}
