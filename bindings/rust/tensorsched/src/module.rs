//! Tuned code with its weights.

use crate::error::{check, create};
use crate::{ffi, sys, Error, Result, TensorInfo};
use std::{borrow::Cow, fmt, ops::Deref, ops::RangeInclusive, path::Path};

/// Tuned code with its weights. Many threads may run one at once, each in a
/// [`Session`](crate::Session) of its own. Its methods are those of [`ModuleRef`].
pub struct Module(pub(crate) *mut sys::ts_module);

// A module is immutable.
unsafe impl Send for Module {}
unsafe impl Sync for Module {}

impl Module {
    /// Reads a `.tsm` file, and refuses one that needs instructions which this CPU lacks.
    ///
    /// # Safety
    /// A module is machine code. Damage is noticed, but it must be trusted like a shared library.
    pub unsafe fn load(path: impl AsRef<Path>) -> Result<Self> {
        let path = ffi::c_text(path.as_ref())?;
        create(|module, error| sys::ts_module_load(path.as_ptr(), module, error)).map(Self)
    }

    /// The same, from a copy of the bytes of such a file.
    ///
    /// # Safety
    /// As for [`Module::load`].
    pub unsafe fn from_bytes(bytes: &[u8]) -> Result<Self> {
        let start = bytes.as_ptr().cast();
        create(|module, error| sys::ts_module_load_memory(start, bytes.len(), module, error))
            .map(Self)
    }
}

impl Drop for Module {
    fn drop(&mut self) {
        unsafe { sys::ts_module_destroy(self.0) }
    }
}

impl Deref for Module {
    type Target = ModuleRef;

    fn deref(&self) -> &ModuleRef {
        unsafe { ModuleRef::from_raw(self.0) }
    }
}

impl fmt::Debug for Module {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.deref().fmt(f)
    }
}

/// An open dimension that a module was tuned over a range of.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Dim<'a> {
    /// As in the model.
    pub name: Cow<'a, str>,
    /// The sizes that it may have.
    pub sizes: RangeInclusive<usize>,
}

/// One kernel launch of a module.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Kernel<'a> {
    /// For people.
    pub name: Cow<'a, str>,
    /// The schedule, as text.
    pub trace: Cow<'a, str>,
    /// The nodes of an imported model that it computes.
    pub sources: Vec<Cow<'a, str>>,
    /// Whether its output was compared with the reference.
    pub checked: bool,
    /// The arithmetic that it does.
    pub operations: u64,
    /// The candidates that were tried.
    pub trials: u64,
    /// The analytic start's time, if it was timed.
    pub start_seconds: Option<f64>,
    /// The chosen schedule's, likewise.
    pub seconds: Option<f64>,
}

/// A module that something else owns: a [`Module`], one size of that, or a trial's candidate.
#[repr(transparent)]
pub struct ModuleRef(sys::ts_module);

impl ModuleRef {
    pub(crate) unsafe fn from_raw<'a>(module: *const sys::ts_module) -> &'a Self {
        &*module.cast()
    }

    /// For the calls of [`sys`], such as those that run it on a GPU.
    pub fn as_raw(&self) -> *const sys::ts_module {
        &self.0
    }

    /// Writes a `.tsm` file. An existing one is replaced only by a whole new one.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        let path = ffi::c_text(path.as_ref())?;
        check(|error| unsafe { sys::ts_module_save(self.as_raw(), path.as_ptr(), error) })
    }

    /// What [`save`](Self::save) writes.
    pub fn as_bytes(&self) -> &[u8] {
        let mut size = 0;
        unsafe { ffi::slice(sys::ts_module_bytes(self.as_raw(), &mut size).cast(), size) }
    }

    /// In the order in which a run takes them.
    pub fn inputs(&self) -> impl Iterator<Item = TensorInfo<'_>> + '_ {
        unsafe { TensorInfo::list(|index| sys::ts_module_input(self.as_raw(), index)) }
    }

    /// In the order in which a run gives them.
    pub fn outputs(&self) -> impl Iterator<Item = TensorInfo<'_>> + '_ {
        unsafe { TensorInfo::list(|index| sys::ts_module_output(self.as_raw(), index)) }
    }

    /// The thread count that it was tuned for. It is right on any other, too.
    pub fn threads(&self) -> usize {
        unsafe { sys::ts_module_threads(self.as_raw()) as usize }
    }

    /// Whether it is for a GPU, in which case a [`Session`](crate::Session) refuses it.
    pub fn is_cuda(&self) -> bool {
        unsafe { sys::ts_module_is_cuda(self.as_raw()) != 0 }
    }

    /// Most modules have none. One that has some stands for their largest sizes.
    pub fn dims(&self) -> impl Iterator<Item = Dim<'_>> {
        unsafe {
            ffi::items(|index| sys::ts_module_dim(self.as_raw(), index)).map(|raw| Dim {
                name: ffi::text(raw.name),
                sizes: raw.least as usize..=raw.most as usize,
            })
        }
    }

    /// The module at one size for each of its [`dims`](Self::dims).
    pub fn for_sizes(&self, sizes: &[usize]) -> Result<&Self> {
        if sizes.len() != self.dims().count() {
            let names: Vec<_> = self.dims().map(|dim| dim.name).collect();
            let message = format!("the sizes {sizes:?} are not one for each of {names:?}");
            return Err(Error::invalid(message));
        }
        let sizes = ffi::extents(sizes);
        create(|sized: *mut *mut sys::ts_module, error| unsafe {
            sys::ts_module_for_sizes(self.as_raw(), sizes.as_ptr(), sized.cast(), error)
        })
        .map(|sized| unsafe { Self::from_raw(sized) })
    }

    /// In the order of their launches.
    pub fn kernels(&self) -> impl Iterator<Item = Kernel<'_>> {
        let timed = |seconds: f64| (seconds > 0.).then_some(seconds);
        unsafe {
            ffi::items(|index| sys::ts_module_kernel(self.as_raw(), index)).map(move |raw| Kernel {
                name: ffi::text(raw.name),
                trace: ffi::text(raw.trace),
                sources: ffi::slice(raw.sources, raw.source_count as usize)
                    .iter()
                    .map(|&source| ffi::text(source))
                    .collect(),
                checked: raw.checked != 0,
                operations: raw.operations,
                trials: raw.trials,
                start_seconds: timed(raw.start_seconds),
                seconds: timed(raw.seconds),
            })
        }
    }
}

impl fmt::Debug for ModuleRef {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Module")
            .field("inputs", &self.inputs().collect::<Vec<_>>())
            .field("outputs", &self.outputs().collect::<Vec<_>>())
            .finish_non_exhaustive()
    }
}
