//! The means and the plots of `docs/performance.md`.

use std::env;
use std::path::Path;

use anyhow::Result;
use plotters::prelude::*;

/// Speeds relative to a peer's, one for each shape, under the name of a kernel.
pub type Series = (String, Vec<f64>);

/// The mean that suits ratios: half as fast on one shape cancels twice as fast on another.
pub fn geometric_mean(ratios: &[f64]) -> f64 {
    (ratios.iter().copied().map(f64::ln).sum::<f64>() / ratios.len() as f64).exp()
}

/// The mean and the worst of some ratios, as a benchmark prints them.
pub fn summary(ratios: &[f64]) -> String {
    let worst = ratios.iter().copied().fold(f64::INFINITY, f64::min);
    format!("mean {:.2}, worst {worst:.2}", geometric_mean(ratios))
}

/// Draws a row of dots for each series, as `{name}.svg` in the folder that `WARPLOOM_PLOTS` names, if it names one.
pub fn draw(name: &str, peer: &str, series: &[Series]) -> Result<()> {
    let Some(folder) = env::var_os("WARPLOOM_PLOTS") else { return Ok(()) };
    let (path, rows) = (Path::new(&folder).join(name).with_extension("svg"), series.len());
    let page = SVGBackend::new(&path, (720, 70 + 28 * rows as u32)).into_drawing_area();
    page.fill(&WHITE)?;

    // The axis is logarithmic, so that half as fast and twice as fast lie equally far from the peer.
    let logarithms = || series.iter().flat_map(|(_, ratios)| ratios).map(|ratio| ratio.log2());
    let across = logarithms().fold(-0.5, f64::min) - 0.1..logarithms().fold(0.5, f64::max) + 0.1;
    let mut chart = ChartBuilder::on(&page);
    chart.margin(12).x_label_area_size(44).y_label_area_size(170);
    let mut chart = chart.build_cartesian_2d(across, (0..rows - 1).into_segmented())?;
    let name_of = |row: &SegmentValue<usize>| match row {
        SegmentValue::CenterOf(row) => series[rows - 1 - row].0.clone(),
        _ => String::new(),
    };
    let (mut mesh, caption) = (chart.configure_mesh(), format!("speed over {peer}: each shape, and the mean in red"));
    mesh.disable_y_mesh().light_line_style(TRANSPARENT).label_style(("sans-serif", 15)).x_desc(caption).x_labels(8);
    mesh.y_labels(rows).y_label_formatter(&name_of).x_label_formatter(&|x| format!("{:.2}", x.exp2())).draw()?;

    chart.draw_series([PathElement::new([(0.0, SegmentValue::Exact(0)), (0.0, SegmentValue::Last)], BLACK)])?;
    for (row, (_, ratios)) in series.iter().rev().enumerate() {
        let place = |ratio: f64| (ratio.log2(), SegmentValue::CenterOf(row));
        chart.draw_series(ratios.iter().map(|&ratio| Circle::new(place(ratio), 4, BLUE.mix(0.5).filled())))?;
        chart.draw_series([Cross::new(place(geometric_mean(ratios)), 5, RED.stroke_width(2))])?;
    }
    Ok(page.present()?)
}
