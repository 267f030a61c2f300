//! Schedules above each other, on one time axis.
//!
//! A small schedule shows each group on its unit. A large one shows how many groups of each launch
//! are resident, so the picture's size does not grow with the groups.

mod boxes;
mod clock;
mod colours;
mod residents;
mod strips;
mod traffic;

use dovetail_engine::{Device, Schedule};
use dovetail_model::{Error, Result};
use dovetail_workloads::TaskNames;

use super::Figure;
use super::canvas::{Pen, Picture, Rect};
use super::frame::MARGIN;
use super::palette::{INK, MUTED};
use super::scale::{AxisUnit, Scale};
use super::zoom::Zoom;
use crate::Outcome;
use boxes::Boxes;
use clock::Clock;
use colours::Colours;
pub(crate) use colours::{kernel_colour, kernels_by_time};
use residents::Residents;
use traffic::Traffic;

const LEFT: f64 = MARGIN + 74.0;
const RIGHT: f64 = MARGIN + 14.0;

/// One schedule of a timeline.
#[derive(Clone, Copy)]
pub struct Track<'a> {
    /// The heading, such as the policy's name.
    pub name: &'a str,
    /// What ran when.
    pub schedule: &'a Schedule,
    /// The devices that it ran on.
    pub devices: &'a [Device],
    /// The status of a run that faulted.
    pub fault: Option<&'a str>,
}

impl<'a> Track<'a> {
    /// The schedule of `outcome`.
    pub fn of(name: &'a str, outcome: &'a Outcome) -> Track<'a> {
        let fault = outcome.error.as_ref().map(Error::status);
        Track { name, schedule: &outcome.schedule, devices: &outcome.devices, fault }
    }
}

/// The groups of one track, in the form that suits their number.
enum Groups {
    Boxes(Boxes),
    Residents(Residents),
}

/// Draws `tracks`, and says how each compares with the first.
pub fn timeline(title: &str, tracks: &[Track]) -> Picture {
    let figure = Figure { title: title.to_owned(), ..Figure::default() };
    draw_named(&figure, tracks, None, whole(&figure, tracks))
}

/// The same for the part of the time that `zoom` names, which must start before the last track ends.
/// Groups are shown by their `names`, if they have any.
pub fn zoomed_timeline(
    title: &str,
    tracks: &[Track],
    names: Option<&TaskNames>,
    zoom: Zoom,
) -> Result<Picture> {
    let figure = Figure { title: title.to_owned(), ..Figure::default() };
    Ok(draw_named(&figure, tracks, names, whole(&figure, tracks).zoomed(zoom)?))
}

pub(crate) fn draw(figure: &Figure, tracks: &[Track]) -> Result<Picture> {
    Ok(draw_named(figure, tracks, None, whole(figure, tracks).zoomed(figure.zoom)?))
}

fn whole(figure: &Figure, tracks: &[Track]) -> Clock {
    let end = tracks.iter().map(|track| track.schedule.makespan()).max().unwrap_or_default();
    Clock::whole(end, figure.width_or(960.0) - LEFT - RIGHT)
}

fn draw_named(
    figure: &Figure,
    tracks: &[Track],
    names: Option<&TaskNames>,
    clock: Clock,
) -> Picture {
    let mut picture = Picture::new(LEFT + clock.width + RIGHT);
    let colours = Colours::new(tracks, clock);
    let boxes: Option<Vec<Boxes>> =
        tracks.iter().map(|track| Boxes::new(track, names, clock)).collect();
    let groups: Vec<Groups> = match boxes {
        Some(boxes) => boxes.into_iter().map(Groups::Boxes).collect(),
        None => {
            tracks.iter().map(|t| Groups::Residents(Residents::new(t, &colours, clock))).collect()
        }
    };
    let traffic = Vec::from_iter(tracks.iter().map(|track| Traffic::new(track, clock)));
    picture.add_line(&figure.title, Pen::TITLE);
    let mut legend = colours.legend(tracks);
    legend.extend(strips::legend(tracks));
    legend.extend(Traffic::legend(&traffic));
    picture.add_legend(LEFT, &legend);

    let mut area = Rect::new(LEFT, picture.height, clock.width, 0.0);
    for ((track, shown), moved) in tracks.iter().zip(&groups).zip(&traffic) {
        picture.heading(track, &tracks[0]);
        let top = picture.height;
        strips::host(&mut picture, track.schedule, clock);
        for (number, device) in track.devices.iter().enumerate() {
            let name = match track.devices.len() {
                1 => device.name.clone(),
                _ => format!("{number}: {}", device.name),
            };
            let height = figure.height_or(if track.devices.len() > 1 { 84.0 } else { 130.0 });
            area = Rect::new(LEFT, picture.height + 3.0, clock.width, height);
            // Tracks share a device's scale, so that equal areas mean equal work.
            let peers = groups.iter().map(|other| other.extent(number));
            let extent = peers.fold((0.0, 0.0), |a: (f64, f64), b| (a.0.max(b.0), a.1.max(b.1)));
            let measure = match shown {
                Groups::Boxes(boxes) => {
                    let paint = colours.of_launches(track.schedule);
                    boxes.draw(&mut picture, &mut area, clock, number, extent, &paint)
                }
                Groups::Residents(residents) => {
                    let has_few =
                        |it: &Groups| matches!(it, Groups::Residents(it) if it.has_few(extent.0));
                    residents.draw(&mut picture, area, number, extent.0, groups.iter().any(has_few))
                }
            };
            let (label, middle) = (Pen::TICK.centred().upright(), area.centre().1);
            picture.text(&label.fit(&name, area.height() + 10.0), (MARGIN + 6.0, middle), label);
            picture.text(measure, (MARGIN + 20.0, middle), label.coloured(MUTED));
            picture.height = area.bottom + 5.0;
            let fastest = traffic.iter().map(|it| it.peak(number)).fold(0.0, f64::max);
            if fastest > 0.0 {
                let row = Rect::new(LEFT, picture.height, clock.width, traffic::HEIGHT);
                moved.draw(&mut picture, row, number, fastest);
                picture.height = row.bottom + 5.0;
            }
            strips::transfers(&mut picture, track.schedule, number, clock);
        }
        let end = track.schedule.makespan();
        if clock.shows(end, end) {
            let x = LEFT + clock.offset(end);
            picture.dashes((x, top), (x, picture.height), 0.9, INK);
        }
    }
    let axis = Scale::exact(clock.start.ns(), clock.end.ns(), AxisUnit::Time(1.0), 9.0);
    picture.bottom_axis(Rect { bottom: picture.height + 3.0, ..area }, &axis, &axis.label("time"));
    picture.height += 52.0;
    picture
}

impl Groups {
    /// The units and the slots in each that a device needs, or its most resident groups.
    fn extent(&self, device: usize) -> (f64, f64) {
        match self {
            Groups::Boxes(boxes) => boxes.extent(device),
            Groups::Residents(residents) => (residents.peak(device), 0.0),
        }
    }
}

impl Picture {
    fn heading(&mut self, track: &Track, first: &Track) {
        let (own, other) = (track.schedule.makespan().ns(), first.schedule.makespan().ns());
        let mut verdict = AxisUnit::Time(1.0).show(own);
        if let Some(fault) = track.fault {
            verdict = format!("{fault} at {verdict}");
        } else if !std::ptr::eq(track, first) && first.fault.is_none() && own > 0.0 {
            verdict += &format!(", speedup {:.2}", other / own);
        }
        let y = self.height.max(MARGIN) + 14.0;
        let name = Pen::HEADING.fit(track.name, self.width / 2.0);
        self.text(&name, (LEFT, y), Pen::HEADING);
        self.text(&verdict, (LEFT + Pen::HEADING.width(&name) + 12.0, y), Pen::LABEL);
        self.height = y + 11.0;
    }
}
