//! Strategies that are written in Rust.

use crate::boundary::Boundary;
use crate::{sys, Error, Measurement, Point, Result, Space};
use std::os::raw::c_void;

/// Chooses the schedules to try.
pub trait Strategy {
    /// Starts the search of one kernel. The searches of a model's kernels overlap, and each is
    /// dropped when it ends.
    fn begin(&mut self, space: &Space, seed: u64) -> Result<Box<dyn Search>>;
}

/// The search of one kernel's space.
pub trait Search {
    /// Up to `capacity` points to try. To propose none ends the search, and a repeat costs no
    /// trial.
    fn propose(&mut self, space: &Space, capacity: usize) -> Result<Vec<Point>>;

    /// Hears of the start, and of each point before the next proposal.
    fn observe(&mut self, space: &Space, point: &[u32], measurement: &Measurement) -> Result<()>;
}

/// A strategy during one tuning.
pub(super) struct Adapter<'a> {
    pub strategy: &'a mut dyn Strategy,
    pub boundary: &'a Boundary,
}

struct Running<'a> {
    search: Box<dyn Search>,
    space: &'a Space,
    boundary: &'a Boundary,
}

impl Adapter<'_> {
    pub fn as_raw(&mut self) -> sys::ts_strategy {
        sys::ts_strategy {
            struct_size: sys::TS_STRATEGY_SIZE,
            user: (self as *mut Self).cast(),
            begin: Some(begin),
            propose: Some(propose),
            observe: Some(observe),
            end: Some(end),
            destroy: None,
        }
    }
}

unsafe extern "C" fn begin(
    user: *mut c_void,
    space: *const sys::ts_space,
    seed: u64,
    running: *mut *mut c_void,
    _: *mut sys::ts_error,
) -> sys::ts_status {
    let Adapter { strategy, boundary } = &mut *user.cast::<Adapter>();
    boundary.guard(|| {
        let space = Space::from_raw(space);
        let search = strategy.begin(space, seed)?;
        *running = Box::into_raw(Box::new(Running { search, space, boundary })).cast();
        Ok(())
    })
}

unsafe extern "C" fn propose(
    running: *mut c_void,
    room: *mut u32,
    capacity: u32,
    count: *mut u32,
    _: *mut sys::ts_error,
) -> sys::ts_status {
    let Running { search, space, boundary } = &mut *running.cast::<Running>();
    boundary.guard(|| {
        let points = search.propose(space, capacity as usize)?;
        if points.len() > capacity as usize {
            return Err(Error::callback(format!(
                "the strategy proposed {} points, where it was given room for {capacity}",
                points.len()
            )));
        }
        let all = space.join(&points)?;
        room.copy_from(all.as_ptr(), all.len());
        *count = points.len() as u32;
        Ok(())
    })
}

unsafe extern "C" fn observe(
    running: *mut c_void,
    point: *const u32,
    measurement: *const sys::ts_measurement,
    _: *mut sys::ts_error,
) -> sys::ts_status {
    let Running { search, space, boundary } = &mut *running.cast::<Running>();
    boundary
        .guard(|| search.observe(space, space.point(point), &Measurement::from_raw(&*measurement)))
}

unsafe extern "C" fn end(running: *mut c_void) {
    let Running { search, boundary, .. } = *Box::from_raw(running.cast::<Running>());
    boundary.always(|| drop(search));
}
