//! The schedules of one kernel, as a strategy sees them.

use crate::error::check;
use crate::{ffi, sys, Error, Result};
use std::{borrow::Cow, marker::PhantomData};

/// For each decision of a space, the index of one of its choices.
pub type Point = Vec<u32>;

/// One thing to decide about a schedule.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Decision<'a> {
    /// As in a trace.
    pub name: Cow<'a, str>,
    /// The values that it may have, sorted.
    pub choices: Vec<i64>,
    /// Equal for the decisions of one stage, which a crossover keeps together.
    pub stage: u32,
}

/// One kernel's schedules, as a list of decisions.
#[repr(transparent)]
// Estimates fill a cache, so it stays on its thread.
pub struct Space(sys::ts_space, PhantomData<*mut ()>);

impl Space {
    pub(super) unsafe fn from_raw<'a>(space: *const sys::ts_space) -> &'a Self {
        &*space.cast()
    }

    /// In the order in which a point has them.
    pub fn decisions(&self) -> Vec<Decision<'_>> {
        let describe = |index| unsafe {
            Decision {
                name: ffi::text(sys::ts_space_decision_name(&self.0, index)),
                choices: (0..sys::ts_space_choice_count(&self.0, index))
                    .map(|choice| sys::ts_space_choice_value(&self.0, index, choice))
                    .collect(),
                stage: sys::ts_space_decision_stage(&self.0, index),
            }
        };
        (0..self.width() as u32).map(describe).collect()
    }

    /// The analytic model's point. It is measured, and observed, before the first proposal.
    pub fn start(&self) -> Point {
        unsafe { self.point(sys::ts_space_start(&self.0)).to_vec() }
    }

    /// The points that differ from this one by a step in one decision.
    pub fn neighbours(&self, point: &[u32]) -> Result<Vec<Point>> {
        self.check(point)?;
        let list = |room: &mut [u32], count| unsafe {
            sys::ts_space_neighbours(&self.0, point.as_ptr(), room.as_mut_ptr(), count)
        };
        let count = list(&mut [], 0);
        let mut all = vec![0; count as usize * point.len()];
        list(&mut all, count);
        Ok(all.chunks(point.len().max(1)).map(<[u32]>::to_vec).collect())
    }

    /// The point, changed a little by a mutator that the seed chooses and drives.
    pub fn mutate(&self, point: &[u32], seed: u64) -> Result<Point> {
        self.check(point)?;
        let mut point = point.to_vec();
        check(|error| unsafe { sys::ts_space_mutate(&self.0, point.as_mut_ptr(), seed, error) })?;
        Ok(point)
    }

    /// The cost model's seconds for each point, or infinity for one that makes no schedule.
    pub fn predict(&self, points: &[Point]) -> Result<Vec<f64>> {
        let (all, count) = (self.join(points)?, ffi::count(points.len()));
        let mut seconds = vec![0.; points.len()];
        check(|error| unsafe {
            sys::ts_space_predict(&self.0, all.as_ptr(), count, seconds.as_mut_ptr(), error)
        })?;
        Ok(seconds)
    }

    /// The best records of this kernel and of similar ones, the most promising first.
    pub fn hints(&self) -> Vec<Point> {
        let starts = (0..).map(|index| unsafe { sys::ts_space_hint(&self.0, index) });
        let starts = starts.take_while(|start| !start.is_null());
        starts.map(|start| unsafe { self.point(start).to_vec() }).collect()
    }

    /// A few dozen points that suit the hardware, the most promising first. Each costs about one
    /// estimate.
    pub fn templates(&self) -> impl Iterator<Item = Result<Point>> + '_ {
        (0..unsafe { sys::ts_space_template_count(&self.0) }).map(|index| {
            let mut point = vec![0; self.width()];
            check(|e| unsafe { sys::ts_space_template(&self.0, index, point.as_mut_ptr(), e) })?;
            Ok(point)
        })
    }

    /// The trials that a strategy which explores and then descends should explore for.
    pub fn exploration(&self) -> u64 {
        unsafe { sys::ts_space_exploration(&self.0) }
    }

    pub(super) unsafe fn point<'a>(&self, start: *const u32) -> &'a [u32] {
        ffi::slice(start, self.width())
    }

    /// The points end to end, as the library takes them.
    pub(super) fn join(&self, points: &[Point]) -> Result<Vec<u32>> {
        points.iter().try_for_each(|point| self.check(point))?;
        Ok(points.concat())
    }

    fn width(&self) -> usize {
        unsafe { sys::ts_space_decision_count(&self.0) as usize }
    }

    fn check(&self, point: &[u32]) -> Result<()> {
        let (length, width) = (point.len(), self.width());
        if length != width {
            let message = format!("a point has {length} choices, for {width} decisions");
            return Err(Error::invalid(message));
        }
        Ok(())
    }
}
