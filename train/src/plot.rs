//! The curves of a run, as SVG.

use anyhow::Result;
use plotters::prelude::*;

use crate::checkpoint::State;

/// The training loss beside each class's held-out F1 and IoU.
pub fn curves(state: &State) -> Result<String> {
    let loss = vec![("loss".to_string(), state.losses.clone())];
    let mut scores = Vec::new();
    for (place, class) in state.verdicts.iter().take(1).flat_map(|(_, verdict)| verdict.classes.iter().enumerate()) {
        let over_time = || state.verdicts.iter().map(|(step, verdict)| (*step, &verdict.classes[place]));
        scores.push((format!("{} F1", class.name), over_time().map(|(step, class)| (step, class.f1)).collect()));
        scores.push((format!("{} IoU", class.name), over_time().map(|(step, class)| (step, class.iou)).collect()));
    }
    let highest_loss = state.losses.iter().map(|(_, loss)| *loss).fold(0.01, f64::max);

    let mut svg = String::new();
    {
        let page = SVGBackend::with_string(&mut svg, (1200, 440)).into_drawing_area();
        page.fill(&WHITE)?;
        let panels = [
            ("Training", loss, highest_loss, SeriesLabelPosition::UpperRight),
            ("Held out", scores, 1.0, SeriesLabelPosition::LowerRight),
        ];
        for (area, (title, lines, top, corner)) in page.split_evenly((1, 2)).iter().zip(panels) {
            let mut chart = ChartBuilder::on(area)
                .caption(title, ("sans-serif", 22))
                .margin(16)
                .x_label_area_size(40)
                .y_label_area_size(48)
                .build_cartesian_2d(0..state.step.max(1), 0.0..top)?;
            chart
                .configure_mesh()
                .light_line_style(TRANSPARENT)
                .x_desc("step")
                .label_style(("sans-serif", 15))
                .draw()?;
            for (number, (name, points)) in lines.into_iter().enumerate() {
                let pen = Palette99::pick(number).stroke_width(2);
                let line = chart.draw_series(LineSeries::new(points, pen).point_size(1))?;
                line.label(name).legend(move |(x, y)| PathElement::new([(x, y), (x + 18, y)], pen));
            }
            chart
                .configure_series_labels()
                .position(corner)
                .label_font(("sans-serif", 15))
                .background_style(WHITE)
                .draw()?;
        }
        page.present()?;
    }
    Ok(svg)
}
