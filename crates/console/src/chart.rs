//! A series over time, as SVG.

use maud::{Markup, html};

const LEFT: f64 = 52.0;
const WIDTH: f64 = 460.0;
const TOP: f64 = 10.0;
const HEIGHT: f64 = 130.0;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Shape {
    Bars,
    Line,
}

/// The least round number that is no less than `most`.
fn ceiling(most: f64) -> f64 {
    let power = 10_f64.powf(most.log10().floor());
    let round =
        [1.0, 2.0, 4.0, 6.0, 8.0, 10.0].map(|it| it * power).into_iter().find(|it| *it >= most);
    round.filter(|_| most > 0.0).unwrap_or(2.0)
}

fn short(value: f64) -> String {
    let (value, suffix) = match value {
        1e6.. => (value / 1e6, "M"),
        1e4.. => (value / 1e3, "k"),
        _ => (value, ""),
    };
    format!("{}{suffix}", (value * 1000.0).round() / 1000.0)
}

/// It has a value, or a gap, for each of the `times`.
pub(crate) fn chart(title: &str, shape: Shape, times: &[String], values: &[Option<f64>]) -> Markup {
    let most = ceiling(values.iter().flatten().copied().fold(0.0, f64::max));
    let step = WIDTH / times.len() as f64;
    let x = |index: usize| (LEFT + step * (index as f64 + 0.5)).round();
    let y = |value: f64| (TOP + HEIGHT * (1.0 - value.max(0.0) / most)).round();
    let mut path = String::new();
    for (index, value) in values.iter().enumerate() {
        let Some(value) = value else { continue };
        let is_joined = index > 0 && values[index - 1].is_some();
        // The `h0` makes a lone point show as a dot.
        path += &match shape {
            Shape::Bars => format!("M{} {}V{}", x(index), y(0.0), y(*value)),
            Shape::Line => {
                format!("{}{} {}h0", if is_joined { 'L' } else { 'M' }, x(index), y(*value))
            }
        };
    }
    html! {
        figure.card {
            figcaption { (title) }
            svg viewBox="0 0 520 165" role="img" aria-label=(title) {
                @for value in [0.0, most / 2.0, most] {
                    path.grid d={ "M" (LEFT) " " (y(value)) "h" (WIDTH) } {}
                    text x=(LEFT - 8.0) y=(y(value) + 4.0) text-anchor="end" { (short(value)) }
                }
                path.bars[shape == Shape::Bars].line[shape == Shape::Line] d=(path) {}
                @for (index, (time, value)) in times.iter().zip(values).enumerate() {
                    @if index % 13 == 3 {
                        text x=(x(index)) y="160" text-anchor="middle" { (time) }
                    }
                    rect x=(x(index) - step / 2.0) y=(TOP) width=(step) height=(HEIGHT) {
                        title { (time) "  " (value.map_or("–".into(), short)) }
                    }
                }
            }
        }
    }
}

#[test]
fn the_scale_is_round_and_holds_the_highest_value() {
    assert_eq!([0.0, 0.3, 99.2, 100.0, 4100.0].map(ceiling), [2.0, 0.4, 100.0, 100.0, 6000.0]);
}
