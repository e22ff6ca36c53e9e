//! Runs modules: the threads and the workspace that a run needs.

use crate::boundary::Boundary;
use crate::error::{check, create};
use crate::tensor::check_tensors;
use crate::{ffi, sys, Error, ErrorKind, ModuleRef, Result, Tensor, View, ViewMut};
use std::{fmt, os::raw::c_void, ptr, sync::Arc};

/// The host's own threads.
///
/// # Safety
/// Jobs share memory by their index. `parallel_for` may give `job` only indices below `count`, and
/// each at most once.
pub unsafe trait Executor: Send + Sync {
    /// The most jobs that `parallel_for` is given.
    fn threads(&self) -> usize;

    /// Calls `job(i)` for each `i` below `count`, on any threads and in any order.
    fn parallel_for(&self, count: usize, job: &(dyn Fn(usize) + Sync));
}

struct Pool(*mut sys::ts_executor);

// Runs that share a pool take turns.
unsafe impl Send for Pool {}
unsafe impl Sync for Pool {}

impl Drop for Pool {
    fn drop(&mut self) {
        unsafe { sys::ts_executor_destroy(self.0) }
    }
}

#[derive(Clone, Default)]
enum Threads {
    #[default]
    Calling,
    Pool(Arc<Pool>),
    Host(Arc<dyn Executor>),
}

/// Threads and a workspace, for one run at a time of any modules.
///
/// A clone shares the threads and has a workspace of its own.
#[derive(Default)]
pub struct Session {
    threads: Threads,
    /// Only its capacity is used.
    workspace: Vec<u8>,
    /// Of the inputs and then of the outputs, during a run.
    addresses: Vec<*const c_void>,
}

// The addresses are never read after the run that wrote them.
unsafe impl Send for Session {}
unsafe impl Sync for Session {}

impl Session {
    /// Runs on the calling thread.
    pub fn new() -> Self {
        Self::default()
    }

    /// Runs on a new pool. Zero threads means one for each CPU that the process may use.
    pub fn with_threads(threads: usize) -> Result<Self> {
        let threads = ffi::count(threads);
        let pool = create(|pool, error| unsafe { sys::ts_executor_create(threads, pool, error) })?;
        Ok(Self { threads: Threads::Pool(Arc::new(Pool(pool))), ..Self::default() })
    }

    /// Runs on the host's threads.
    pub fn with_executor(executor: impl Executor + 'static) -> Self {
        Self { threads: Threads::Host(Arc::new(executor)), ..Self::default() }
    }

    /// Runs the module into new tensors.
    pub fn run(&mut self, module: &ModuleRef, inputs: &[View]) -> Result<Vec<Tensor>> {
        let mut outputs = Tensor::zeros_for(module.outputs())?;
        let mut views: Vec<_> = outputs.iter_mut().map(Tensor::view_mut).collect();
        self.run_into(module, inputs, &mut views)?;
        Ok(outputs)
    }

    /// Runs the module into the caller's memory. Only a session's first run of a module allocates.
    pub fn run_into(
        &mut self,
        module: &ModuleRef,
        inputs: &[View],
        outputs: &mut [ViewMut],
    ) -> Result<()> {
        check_tensors("input", module.inputs(), inputs.iter().map(|t| (t.element, &*t.shape)))?;
        check_tensors("output", module.outputs(), outputs.iter().map(|t| (t.element, &*t.shape)))?;
        self.addresses.clear();
        self.addresses.extend(inputs.iter().map(|t| t.bytes.as_ptr().cast()));
        self.addresses.extend(outputs.iter_mut().map(|t| t.bytes.as_mut_ptr() as *const c_void));
        let (inputs, outputs) = self.addresses.split_at(inputs.len());
        let (inputs, outputs) = (inputs.as_ptr(), outputs.as_ptr().cast());
        unsafe { self.run_at(module, inputs, outputs) }
    }

    /// The addresses are those of tensors such as the module declares.
    pub(crate) unsafe fn run_at(
        &mut self,
        module: &ModuleRef,
        inputs: *const *const c_void,
        outputs: *const *mut c_void,
    ) -> Result<()> {
        let boundary = Boundary::default();
        let (host, hosted);
        let executor: *const sys::ts_executor = match &self.threads {
            Threads::Calling => ptr::null(),
            Threads::Pool(pool) => pool.0,
            Threads::Host(executor) => {
                host = Host { executor: &**executor, boundary: &boundary };
                hosted = host.as_raw();
                &hosted
            }
        };
        let size = sys::ts_module_workspace_size(module.as_raw(), executor);
        self.workspace.try_reserve_exact(size).map_err(|_| {
            Error::new(ErrorKind::Memory, format!("out of memory for a workspace of {size} bytes"))
        })?;
        let workspace = self.workspace.as_mut_ptr().cast();
        boundary.finish(check(|error| {
            sys::ts_module_run(module.as_raw(), inputs, outputs, workspace, executor, error)
        }))
    }
}

impl Clone for Session {
    fn clone(&self) -> Self {
        Self { threads: self.threads.clone(), ..Self::default() }
    }
}

impl fmt::Debug for Session {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Session").finish_non_exhaustive()
    }
}

/// The host's executor, during one run.
struct Host<'a> {
    executor: &'a dyn Executor,
    boundary: &'a Boundary,
}

impl Host<'_> {
    fn as_raw(&self) -> sys::ts_executor {
        sys::ts_executor {
            struct_size: sys::TS_EXECUTOR_SIZE,
            threads: ffi::count(self.executor.threads()),
            user: self as *const Self as *mut c_void,
            parallel_for: Some(parallel_for),
        }
    }
}

/// The library's job, which any thread may run.
struct Job(sys::ts_job, *mut c_void);

unsafe impl Sync for Job {}

impl Job {
    fn run(&self, index: usize) {
        if let Some(job) = self.0 {
            unsafe { job(self.1, index as u32) }
        }
    }
}

unsafe extern "C" fn parallel_for(
    user: *mut c_void,
    count: u32,
    job: sys::ts_job,
    data: *mut c_void,
) {
    let (host, job) = (&*user.cast::<Host>(), Job(job, data));
    host.boundary.guard(|| {
        host.executor.parallel_for(count as usize, &|index| job.run(index));
        Ok(())
    });
}
