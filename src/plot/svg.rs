//! Writes a figure as SVG.

use base64::Engine;
use tiny_skia::PathSegment;

use super::colours::Colour;
use super::{Figure, Item, Mark, USUAL_SCALE, blank, encode, raster};
use crate::error::Result;

/// Viewers stall on more, so so many marks are embedded as one image, under axes that stay sharp.
const MOST_MARKS: usize = 50_000;
const SHADE: &str = r##"<radialGradient id="shade" fx="0.31" fy="0.26"><stop stop-color="#fff" stop-opacity="0.45"/><stop offset="0.35" stop-opacity="0"/><stop offset="1" stop-opacity="0.5"/></radialGradient>"##;

pub(super) fn write(figure: &Figure) -> Result<String> {
    let [width, height] = figure.size.map(f32::ceil);
    let size = format!(r#"width="{width}" height="{height}""#);
    let namespaces = r#"xmlns="http://www.w3.org/2000/svg" xmlns:xlink="http://www.w3.org/1999/xlink""#;
    let mut lines = vec![
        format!(r#"<svg {namespaces} {size} viewBox="0 0 {width} {height}" stroke-linejoin="round">"#),
        format!(r##"<defs>{SHADE}</defs><rect {size} fill="#fff"/>"##),
    ];
    for (place, item) in figure.items.iter().enumerate() {
        match item {
            Item::Marks { marks, .. } if marks.len() > MOST_MARKS => {
                let mut pixmap = blank([width, height].map(|length| (length * USUAL_SCALE) as u32))?;
                raster::draw(std::slice::from_ref(item), USUAL_SCALE, &mut pixmap);
                let data = base64::prelude::BASE64_STANDARD.encode(encode(&pixmap)?);
                lines.push(format!(r#"<image {size} xlink:href="data:image/png;base64,{data}"/>"#));
            }
            Item::Marks { marks, clip } => {
                let area =
                    format!(r#"x="{}" y="{}" width="{}" height="{}""#, clip.x(), clip.y(), clip.width(), clip.height());
                lines.push(format!(r#"<clipPath id="clip{place}"><rect {area}/></clipPath>"#));
                lines.push(format!(r#"<g clip-path="url(#clip{place})" stroke-linecap="round">"#));
                lines.extend(marks.iter().map(mark).chain(["</g>".into()]));
            }
            Item::Outline { path, fill, stroke, width, label } => {
                let label = label.as_ref().map_or(String::new(), |text| format!(r#" aria-label="{}""#, escaped(text)));
                let steps = path.segments().map(segment).collect::<String>();
                let paints = paints(*fill, *stroke, *width);
                lines.push(format!(r#"<path d="{steps}"{paints}{label}/>"#));
            }
        }
    }
    Ok(lines.join("\n") + "\n</svg>\n")
}

fn mark(mark: &Mark) -> String {
    match *mark {
        Mark::Disc { centre: [x, y], radius, fill, edge, shaded } => {
            let circle = format!(r#"<circle cx="{x:.2}" cy="{y:.2}""#);
            let width = raster::edge_width(radius);
            let shade =
                if shaded { format!(r#"{circle} r="{radius:.2}" fill="url(#shade)"/>"#) } else { String::new() };
            format!(r#"{circle} r="{:.2}"{}/>{shade}"#, radius - width / 2.0, paints(fill, edge, width))
        }
        Mark::Line { ends: [[x1, y1], [x2, y2]], width, colour } => {
            format!(r#"<path d="M{x1:.2} {y1:.2}L{x2:.2} {y2:.2}"{}/>"#, paints([0; 4], colour, width))
        }
    }
}

fn paints(fill: Colour, stroke: Colour, width: f32) -> String {
    let paint = |role: &str, [red, green, blue, opacity]: Colour| match opacity {
        0 => format!(r#" {role}="none""#),
        255 => format!(r##" {role}="#{red:02x}{green:02x}{blue:02x}""##),
        _ => {
            format!(r##" {role}="#{red:02x}{green:02x}{blue:02x}" {role}-opacity="{:.2}""##, f32::from(opacity) / 255.0)
        }
    };
    format!(r#"{}{} stroke-width="{width:.2}""#, paint("fill", fill), paint("stroke", stroke))
}

fn segment(segment: PathSegment) -> String {
    let (letter, points) = match segment {
        PathSegment::MoveTo(to) => ('M', vec![to]),
        PathSegment::LineTo(to) => ('L', vec![to]),
        PathSegment::QuadTo(control, to) => ('Q', vec![control, to]),
        PathSegment::CubicTo(first, second, to) => ('C', vec![first, second, to]),
        PathSegment::Close => ('Z', Vec::new()),
    };
    format!(
        "{letter}{}",
        points.iter().map(|point| format!("{:.2} {:.2}", point.x, point.y)).collect::<Vec<_>>().join(" ")
    )
}

/// XML cannot hold most control characters at all.
fn escaped(text: &str) -> String {
    let escape = |letter: char| match letter {
        '<' | '>' | '&' | '"' | '\'' => format!("&#{};", u32::from(letter)),
        _ if letter.is_control() || matches!(letter, '\u{fffe}' | '\u{ffff}') => " ".into(),
        _ => letter.into(),
    };
    text.chars().map(escape).collect()
}
