//! Tunes a program into a module.

use super::{measurer, strategy};
use crate::boundary::Boundary;
use crate::error::create;
use crate::{ffi, sys, Error, Measurement, Measurer, Module, Program, Result, Strategy};
use std::ffi::{CString, OsStr};
use std::os::raw::{c_char, c_void};
use std::{borrow::Cow, mem, ops::ControlFlow, path::Path, ptr, time::Duration};

/// How a program is cut into kernels.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[repr(i32)]
pub enum Fusion {
    /// The cheapest choice among many kernels and layouts. This is the default.
    Solved = sys::TS_FUSION_SOLVED,
    /// Each reduction with its elementwise neighbours, and channels last.
    Greedy = sys::TS_FUSION_GREEDY,
    /// A kernel for each stage.
    None = sys::TS_FUSION_NONE,
    /// As the first, but with the superoptimiser's kernels even where they are slower.
    Discovered = sys::TS_FUSION_DISCOVERED,
}

/// How far a tuning has come.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Progress<'a> {
    /// The distinct kernels: equal ones are tuned once.
    pub kernels: usize,
    /// The trials so far.
    pub trials: u64,
    /// Since it began.
    pub seconds: f64,
    /// The sum of the kernels' best times, once all have one.
    pub best_seconds: Option<f64>,
    /// The kernel and the result of a trial that has just ended.
    pub trial: Option<(Cow<'a, str>, Measurement)>,
    /// News for the user, such as that a runner was lost.
    pub notice: Option<Cow<'a, str>>,
}

type Update<'a> = dyn FnMut(&Progress) -> ControlFlow<()> + 'a;

/// The options of a tuning. With neither [`time`](Self::time) nor [`trials`](Self::trials), it
/// stops when it stops gaining, within two minutes. All callbacks come on the calling thread.
#[must_use]
pub struct Tuner<'a> {
    raw: sys::ts_tune_options,
    /// Owns the text that `raw` and `runners` point to.
    texts: Vec<CString>,
    runners: Vec<*const c_char>,
    fault: Option<Error>,
    strategy: Option<&'a mut dyn Strategy>,
    measurer: Option<&'a mut dyn Measurer>,
    monitor: Option<Box<Update<'a>>>,
}

impl<'a> Tuner<'a> {
    /// The defaults.
    pub fn new() -> Self {
        Self {
            raw: sys::ts_tune_options {
                struct_size: sys::TS_TUNE_OPTIONS_SIZE,
                ..unsafe { mem::zeroed() }
            },
            texts: Vec::new(),
            runners: Vec::new(),
            fault: None,
            strategy: None,
            measurer: None,
            monitor: None,
        }
    }

    /// A name such as "x86-64-v3", or a JSON file. The default is "host".
    pub fn target(mut self, target: &str) -> Self {
        self.raw.target = self.keep(target);
        self
    }

    /// The threads to tune for. The default is one for each core.
    pub fn threads(mut self, threads: usize) -> Self {
        self.raw.threads = ffi::count(threads);
        self
    }

    /// The instances that will run at once, and share the cores and the memory.
    pub fn concurrent(mut self, instances: usize) -> Self {
        self.raw.concurrent = ffi::count(instances);
        self
    }

    /// The most compiler programs that run at once. The default is one for each core.
    pub fn compilers(mut self, compilers: usize) -> Self {
        self.raw.compilers = ffi::count(compilers);
        self
    }

    /// Bounds the search. Each kernel's start is compiled and checked however short it is.
    pub fn time(mut self, time: Duration) -> Self {
        // To the library, 0 means no limit.
        self.raw.seconds = time.max(Duration::from_nanos(1)).as_secs_f64();
        self
    }

    /// Bounds the candidates of the whole program. 0 keeps the analytic start, untimed.
    pub fn trials(mut self, trials: usize) -> Self {
        self.raw.trials = if trials == 0 { sys::TS_NO_TRIALS.into() } else { ffi::extent(trials) };
        self
    }

    /// The trials for which each kernel is explored before its descent.
    pub fn exploration(mut self, trials: u64) -> Self {
        self.raw.exploration = trials;
        self
    }

    /// Seeds the search.
    pub fn seed(mut self, seed: u64) -> Self {
        self.raw.seed = seed;
        self
    }

    /// How the program is cut into kernels.
    pub fn fusion(mut self, fusion: Fusion) -> Self {
        self.raw.fusion = fusion as sys::ts_fusion;
        self
    }

    /// Rules out Winograd's convolution, which rounds differently.
    pub fn no_winograd(mut self) -> Self {
        self.raw.forbidden |= sys::TS_WINOGRAD;
        self
    }

    /// Rules out the superoptimiser's kernels, which regroup sums and so round differently.
    pub fn no_superopt(mut self) -> Self {
        self.raw.forbidden |= sys::TS_SUPEROPT;
        self
    }

    /// Rounds the factors of f32 products to bf16, for its dot instruction.
    pub fn bf16(mut self) -> Self {
        self.raw.allowed |= sys::TS_BF16_PRODUCTS;
        self
    }

    /// Rounds them to TF32, for a GPU's tensor cores.
    pub fn tf32(mut self) -> Self {
        self.raw.allowed |= sys::TS_TF32_PRODUCTS;
        self
    }

    /// A file of records to resume from and add to. It is made if need be.
    pub fn database(mut self, path: impl AsRef<Path>) -> Self {
        self.raw.database = self.keep(path.as_ref());
        self
    }

    /// Where the compiler and the runner are. By default they are found from the library.
    pub fn helper_directory(mut self, path: impl AsRef<Path>) -> Self {
        self.raw.helper_directory = self.keep(path.as_ref());
        self
    }

    /// Adds a shell command that starts tensorsched-runner, on which candidates then run.
    pub fn runner(mut self, command: &str) -> Self {
        let command = self.keep(command);
        self.runners.push(command);
        self
    }

    /// A built-in strategy, by its name on the command line.
    pub fn named_strategy(mut self, name: &str) -> Self {
        self.strategy = None;
        self.raw.strategy = unsafe { sys::ts_strategy_find(self.keep(name)) };
        if self.raw.strategy.is_null() {
            self.fault.get_or_insert(Error::invalid(format!("there is no strategy {name:?}")));
        }
        self
    }

    /// A strategy of your own.
    pub fn strategy(mut self, strategy: &'a mut dyn Strategy) -> Self {
        self.strategy = Some(strategy);
        self
    }

    /// A measurer in the place of the runner program.
    pub fn measurer(mut self, measurer: &'a mut dyn Measurer) -> Self {
        self.measurer = Some(measurer);
        self
    }

    /// Is called after each trial, and now and then between them. To break ends the search with
    /// the best module so far.
    pub fn monitor(mut self, update: impl FnMut(&Progress) -> ControlFlow<()> + 'a) -> Self {
        self.monitor = Some(Box::new(update));
        self
    }

    /// Searches for the fastest module. Every kernel in it was checked, if this machine can run it.
    pub fn tune(mut self, program: &Program) -> Result<Module> {
        if let Some(fault) = self.fault {
            return Err(fault);
        }
        let boundary = &Boundary::default();
        let mut strategy = self.strategy.map(|strategy| strategy::Adapter { strategy, boundary });
        let mut measurer = self.measurer.map(|measurer| measurer::Adapter::new(measurer, boundary));
        let mut monitor = self.monitor.as_mut().map(|update| Monitor { update, boundary });
        let raw_strategy = strategy.as_mut().map(strategy::Adapter::as_raw);
        let raw_measurer = measurer.as_mut().map(measurer::Adapter::as_raw);
        let raw_monitor = monitor.as_mut().map(Monitor::as_raw);
        let options = sys::ts_tune_options {
            strategy: raw_strategy.as_ref().map_or(self.raw.strategy, |raw| raw),
            measurer: raw_measurer.as_ref().map_or(ptr::null(), |raw| raw),
            monitor: raw_monitor.as_ref().map_or(ptr::null(), |raw| raw),
            runner_count: ffi::count(self.runners.len()),
            runners: self.runners.as_ptr(),
            ..self.raw
        };
        let module = create(|module, e| unsafe { sys::ts_tune(program.0, &options, module, e) });
        boundary.finish(module.map(Module))
    }

    fn keep(&mut self, text: impl AsRef<OsStr>) -> *const c_char {
        let text = ffi::c_text(text).unwrap_or_else(|error| {
            self.fault.get_or_insert(error);
            CString::default()
        });
        self.texts.push(text);
        self.texts[self.texts.len() - 1].as_ptr()
    }
}

impl Default for Tuner<'_> {
    fn default() -> Self {
        Self::new()
    }
}

/// A monitor during one tuning.
struct Monitor<'a> {
    update: &'a mut Update<'a>,
    boundary: &'a Boundary,
}

impl Monitor<'_> {
    fn as_raw(&mut self) -> sys::ts_monitor {
        sys::ts_monitor {
            struct_size: sys::TS_MONITOR_SIZE,
            user: (self as *mut Self).cast(),
            update: Some(update),
            destroy: None,
        }
    }
}

unsafe extern "C" fn update(user: *mut c_void, raw: *const sys::ts_progress) -> i32 {
    let (monitor, raw) = (&mut *user.cast::<Monitor>(), &*raw);
    let mut goes_on = false;
    monitor.boundary.guard(|| {
        let measurement = raw.measurement.as_ref().map(|raw| Measurement::from_raw(raw));
        let progress = Progress {
            kernels: raw.kernel_count as usize,
            trials: raw.trials,
            seconds: raw.seconds,
            best_seconds: Some(raw.best_seconds).filter(|&seconds| seconds > 0.),
            trial: measurement.map(|measurement| (ffi::text(raw.kernel_name), measurement)),
            notice: (!raw.notice.is_null()).then(|| ffi::text(raw.notice)),
        };
        goes_on = (monitor.update)(&progress).is_continue();
        Ok(())
    });
    i32::from(!goes_on)
}
