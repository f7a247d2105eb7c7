//! Programmatic dependent launch (`griddepcontrol`), in which a launch starts before the previous one has ended.

use crate::backend::Site;
use crate::backend::sim::check::Stamp;
use crate::backend::sim::memory::Spot;
use crate::backend::sim::run::{Context, State};
use crate::backend::sim::{Finding, FindingKind, Weakening};

impl Context<'_> {
    pub(super) fn wait_for_previous_launch(&self, site: Site) {
        self.step_on_hopper(site, "griddepcontrol");
        if !self.is_weakened(site, Weakening::DropWait) && !self.follows_previous_launch.replace(true) {
            let wait = Stamp::new(self.machine.clock.get(), self.index, 0);
            self.machine.state.borrow_mut().own.hopper.launch_waits.push(wait);
        }
    }

    /// Checks that a global access happens after some thread's `griddepcontrol.wait`, unless it reads a constant
    /// buffer.
    pub(in crate::backend::sim::isa) fn check_previous_launch(&self, site: Site, spot: Spot, writes: bool) {
        if spot.is_shared() || self.follows_previous_launch.get() {
            return;
        }
        let Some(label) = self.machine.label(spot) else { return };
        let State { checker, own, .. } = &mut *self.machine.state.borrow_mut();
        if own.hopper.launch_waits.iter().any(|&wait| checker.order.precedes(wait, self.index)) {
            self.follows_previous_launch.set(true);
        } else if writes || !self.machine.launch.settings.constant.iter().any(|name| name == label.name) {
            checker.report(FindingKind::Race, site, spot, |_| {
                let (place, action) = (label.place(spot.byte, 1), if writes { "writes it" } else { "reads it" });
                Finding::new(
                    FindingKind::Race,
                    format!("race on {place} with the launch before, which may still be running"),
                )
                .at(place)
                .seen_by([self.machine.witness(&[self.index], Some(site.into()), action)])
                .with_help(
                    "call `wait_for_previous_launch` first. If no launch near this one writes the buffer, say so \
                         with `Simulator::with_constant`",
                )
            });
        }
    }
}
