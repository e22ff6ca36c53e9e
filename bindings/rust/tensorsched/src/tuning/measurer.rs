//! Measurers that are written in Rust.

use crate::boundary::Boundary;
use crate::{ffi, sys, Error, Measurement, ModuleRef, Result, Session, View};
use std::{os::raw::c_void, slice, time::Duration};

/// Runs and times candidates. The library checks the outputs that it leaves in each trial.
///
/// The simple form is `submit` alone, which finishes its trial. One that works in the background
/// copies what it needs there, and finishes the trial in a later `poll`.
pub trait Measurer {
    /// Starts a trial.
    fn submit(&mut self, trial: &mut Trial) -> Result<()>;

    /// How many trials may be under way at once.
    fn capacity(&self) -> usize {
        1
    }

    /// Waits up to `timeout` for some of the trials under way to end, and finishes those.
    fn poll(&mut self, trials: &mut [Trial], timeout: Duration) -> Result<()> {
        let _ = (trials, timeout);
        Err(Error::callback("the measurer has no poll, so its submit must finish the trial"))
    }

    /// Forgets a trial that has timed out, or that tuning no longer waits for.
    fn cancel(&mut self, trial: TrialId) {
        let _ = trial;
    }
}

/// Tells a trial from all the others of its tuning.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct TrialId(u64);

/// One candidate kernel to run. It is lent for the length of a call, since the library may free
/// its buffers afterwards.
#[derive(Debug)]
pub struct Trial<'a> {
    id: TrialId,
    raw: &'a sys::ts_trial,
    measurement: Option<Measurement>,
}

impl<'a> Trial<'a> {
    /// The same in `submit`, `poll` and `cancel`.
    pub fn id(&self) -> TrialId {
        self.id
    }

    /// The code. Its bytes can be sent to a device that has the runtime.
    pub fn module(&self) -> &'a ModuleRef {
        unsafe { ModuleRef::from_raw(self.raw.module) }
    }

    /// The threads to run it on.
    pub fn threads(&self) -> usize {
        self.raw.threads as usize
    }

    /// After this, it is cancelled.
    pub fn timeout_seconds(&self) -> f64 {
        self.raw.timeout_seconds
    }

    /// The time to beat: a clear loser needs few samples.
    pub fn best_seconds(&self) -> Option<f64> {
        Some(self.raw.best_seconds).filter(|&seconds| seconds > 0.)
    }

    /// What to run it on.
    pub fn inputs(&self) -> Vec<View<'a>> {
        let inputs = self.module().inputs().enumerate();
        let views = inputs.map(|(i, info)| View {
            element: info.element,
            shape: info.shape.into(),
            bytes: unsafe { ffi::slice((*self.raw.inputs.add(i)).cast(), info.bytes) },
        });
        views.collect()
    }

    /// Where a run elsewhere must leave its outputs.
    pub fn outputs(&mut self) -> Vec<&mut [u8]> {
        let outputs = self.module().outputs().enumerate();
        let buffers = outputs.map(|(i, info)| match info.bytes {
            0 => &mut [][..],
            size => unsafe { slice::from_raw_parts_mut((*self.raw.outputs.add(i)).cast(), size) },
        });
        buffers.collect()
    }

    /// Runs it once in this process, which has no protection from a candidate that crashes.
    pub fn run(&mut self, session: &mut Session) -> Result<()> {
        unsafe { session.run_at(self.module(), self.raw.inputs, self.raw.outputs) }
    }

    /// Ends it, as of the return from the measurer's method.
    pub fn finish(&mut self, measurement: Measurement) {
        self.measurement = Some(measurement);
    }
}

/// A measurer during one tuning.
pub(super) struct Adapter<'a> {
    measurer: &'a mut dyn Measurer,
    boundary: &'a Boundary,
    under_way: Vec<(TrialId, *const sys::ts_trial)>,
    submitted: u64,
}

impl<'a> Adapter<'a> {
    pub fn new(measurer: &'a mut dyn Measurer, boundary: &'a Boundary) -> Self {
        Self { measurer, boundary, under_way: Vec::new(), submitted: 0 }
    }

    pub fn as_raw(&mut self) -> sys::ts_measurer {
        sys::ts_measurer {
            struct_size: sys::TS_MEASURER_SIZE,
            capacity: ffi::count(self.measurer.capacity()),
            user: (self as *mut Self).cast(),
            submit: Some(submit),
            poll: Some(poll),
            cancel: Some(cancel),
            destroy: None,
        }
    }

    /// Reports the trial if the measurer has finished it.
    unsafe fn take_back(&mut self, trial: Trial) {
        let place = self.under_way.iter().position(|&(id, _)| id == trial.id);
        if let (Some(measurement), Some(place)) = (trial.measurement, place) {
            measurement.report(self.under_way.remove(place).1);
        }
    }
}

unsafe extern "C" fn submit(
    user: *mut c_void,
    raw: *const sys::ts_trial,
    _: *mut sys::ts_error,
) -> sys::ts_status {
    let adapter = &mut *user.cast::<Adapter>();
    adapter.boundary.guard(|| {
        adapter.submitted += 1;
        let mut trial = Trial { id: TrialId(adapter.submitted), raw: &*raw, measurement: None };
        adapter.measurer.submit(&mut trial)?;
        adapter.under_way.push((trial.id, raw));
        adapter.take_back(trial);
        Ok(())
    })
}

unsafe extern "C" fn poll(
    user: *mut c_void,
    seconds: f64,
    _: *mut sys::ts_error,
) -> sys::ts_status {
    let adapter = &mut *user.cast::<Adapter>();
    adapter.boundary.guard(|| {
        let lend = |&(id, raw): &(_, *const _)| Trial { id, raw: &*raw, measurement: None };
        let mut trials: Vec<_> = adapter.under_way.iter().map(lend).collect();
        adapter.measurer.poll(&mut trials, Duration::from_secs_f64(seconds))?;
        trials.into_iter().for_each(|trial| adapter.take_back(trial));
        Ok(())
    })
}

unsafe extern "C" fn cancel(user: *mut c_void, trial: *const sys::ts_trial) {
    let adapter = &mut *user.cast::<Adapter>();
    if let Some(place) = adapter.under_way.iter().position(|&(_, raw)| raw == trial) {
        let (id, _) = adapter.under_way.remove(place);
        adapter.boundary.always(|| adapter.measurer.cancel(id));
    }
}
