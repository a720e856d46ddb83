//! The family tree, as SVG: a row for each member and a column for each round.

use anyhow::Result;
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};

use super::family::Family;

const CELL: (i32, i32) = (130, 76);
const MARGIN: (i32, i32) = (150, 100);

/// A line of descent keeps its founder's colour.
pub fn draw(family: &Family) -> Result<String> {
    let (rounds, size) = (&family.rounds, family.members.len());
    let place = |round: usize, member: usize| (MARGIN.0 + CELL.0 * round as i32, MARGIN.1 + CELL.1 * member as i32);
    let colour = |round: usize, member| {
        Palette99::pick(rounds[..=round].iter().rev().fold(member, |heir: usize, turns| turns[heir].parent))
    };
    let mut svg = String::new();
    {
        let corner = place(rounds.len().max(4), size);
        let page = SVGBackend::with_string(&mut svg, (corner.0 as u32 - 50, corner.1 as u32 - 20)).into_drawing_area();
        let style = TextStyle::from(("sans-serif", 15)).pos(Pos::new(HPos::Center, VPos::Center));
        page.fill(&WHITE)?;
        page.draw_text(
            "Held-out score above, learning rate below. The ring marks the best.",
            &style,
            (corner.0 / 2 - 25, 20),
        )?;
        for member in 0..size {
            page.draw_text(&format!("member {member}"), &style, (55, place(0, member).1))?;
        }
        for (round, turns) in rounds.iter().enumerate() {
            page.draw_text(&format!("round {}", round + 1), &style, (place(round, 0).0, 52))?;
            for (member, turn) in turns.iter().enumerate() {
                let ((x, y), colour) = (place(round, member), colour(round, member));
                if round > 0 {
                    page.draw(&PathElement::new(
                        [place(round - 1, turn.parent), (x - 40, y), (x, y)],
                        colour.stroke_width(2),
                    ))?;
                }
                page.draw(&Circle::new((x, y), 6, colour.filled()))?;
                page.draw_text(&turn.score.map_or("...".into(), |score| format!("{score:.3}")), &style, (x, y - 20))?;
                page.draw_text(
                    &format!("{:.1e}", turn.recipe.rate),
                    &style.color(&RGBColor(110, 110, 110)),
                    (x, y + 21),
                )?;
            }
        }
        if let Some((round, member, _)) = family.best() {
            page.draw(&Circle::new(place(round, member), 10, BLACK.stroke_width(2)))?;
        }
        page.present()?;
    }
    Ok(svg)
}
