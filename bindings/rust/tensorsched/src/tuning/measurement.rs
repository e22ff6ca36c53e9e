//! What came of a trial.

use crate::{ffi, sys};

/// Why a trial gave no time.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
#[repr(i32)]
pub enum Failure {
    /// The point makes no valid schedule, or it did not compile.
    Refused = sys::TS_REFUSED,
    /// The candidate crashed.
    Crashed = sys::TS_CRASHED,
    /// It did not end in time.
    TimedOut = sys::TS_TIMED_OUT,
    /// Its output is not the reference's.
    WrongResult = sys::TS_WRONG_RESULT,
    /// It needs more than the device has.
    OutOfResources = sys::TS_OUT_OF_RESOURCES,
    /// The device went away.
    DeviceLost = sys::TS_DEVICE_LOST,
    /// Tuning stopped first.
    Cancelled = sys::TS_CANCELLED,
}

/// What came of a trial.
#[derive(Clone, Debug, PartialEq)]
pub enum Measurement {
    /// The seconds of a run, sampled at least once.
    Seconds(Vec<f64>),
    /// A failure, with its cause.
    Failed(Failure, String),
}

impl Measurement {
    /// The middle sample, if there are any.
    pub fn median(&self) -> Option<f64> {
        let mut samples = match self {
            Self::Seconds(samples) => samples.clone(),
            Self::Failed(..) => return None,
        };
        samples.sort_by(f64::total_cmp);
        samples.get(samples.len() / 2).copied()
    }

    pub(super) unsafe fn from_raw(raw: &sys::ts_measurement) -> Self {
        let failure = match raw.outcome {
            sys::TS_MEASURED => {
                return Self::Seconds(ffi::slice(raw.samples, raw.sample_count as usize).to_vec())
            }
            sys::TS_CRASHED => Failure::Crashed,
            sys::TS_TIMED_OUT => Failure::TimedOut,
            sys::TS_WRONG_RESULT => Failure::WrongResult,
            sys::TS_OUT_OF_RESOURCES => Failure::OutOfResources,
            sys::TS_DEVICE_LOST => Failure::DeviceLost,
            sys::TS_CANCELLED => Failure::Cancelled,
            _ => Failure::Refused,
        };
        Self::Failed(failure, ffi::text(raw.message).into_owned())
    }

    pub(super) unsafe fn report(&self, trial: *const sys::ts_trial) {
        let (outcome, samples, cause) = match self {
            Self::Seconds(samples) => (sys::TS_MEASURED, &samples[..], ""),
            Self::Failed(failure, cause) => (*failure as sys::ts_outcome, &[][..], &cause[..]),
        };
        let cause = cause.replace('\0', "\\0") + "\0";
        let raw = sys::ts_measurement {
            struct_size: sys::TS_MEASUREMENT_SIZE,
            outcome,
            samples: samples.as_ptr(),
            message: cause.as_ptr().cast(),
            sample_count: ffi::count(samples.len()),
            reserved: 0,
        };
        sys::ts_trial_finish(trial, &raw);
    }
}
