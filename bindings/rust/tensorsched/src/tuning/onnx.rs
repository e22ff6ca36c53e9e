//! Imports ONNX models.

use crate::error::create;
use crate::{ffi, sys, Program, Result};
use std::{mem, ops::RangeInclusive, path::Path};

/// Imports models, with sizes for their open dimensions.
#[derive(Clone, Debug, Default)]
pub struct Onnx {
    names: Vec<String>,
    least: Vec<i64>,
    most: Vec<i64>,
}

impl Onnx {
    /// With no sizes yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Gives an open dimension its size.
    #[must_use]
    pub fn dim(self, name: &str, size: usize) -> Self {
        self.range(name, size..=size)
    }

    /// Has tuning make one module for all these sizes: see
    /// [`for_sizes`](crate::ModuleRef::for_sizes).
    #[must_use]
    pub fn range(mut self, name: &str, sizes: RangeInclusive<usize>) -> Self {
        self.names.push(name.into());
        self.least.push(ffi::extent(*sizes.start()));
        self.most.push(ffi::extent(*sizes.end()));
        self
    }

    /// Reads a model, and any external data beside it.
    pub fn import(&self, path: impl AsRef<Path>) -> Result<Program> {
        let path = ffi::c_text(path.as_ref())?;
        self.import_by(|options, program, error| unsafe {
            sys::ts_onnx_import(path.as_ptr(), options, program, error)
        })
    }

    /// Reads a model that has no external data.
    pub fn import_bytes(&self, bytes: &[u8]) -> Result<Program> {
        let source = sys::ts_onnx_source {
            struct_size: sys::TS_ONNX_SOURCE_SIZE,
            bytes: bytes.as_ptr().cast(),
            size: bytes.len(),
            ..unsafe { mem::zeroed() }
        };
        self.import_by(|options, program, error| unsafe {
            sys::ts_onnx_import_memory(&source, options, program, error)
        })
    }

    fn import_by(
        &self,
        call: impl FnOnce(
            &sys::ts_onnx_options,
            *mut *mut sys::ts_program,
            *mut sys::ts_error,
        ) -> sys::ts_status,
    ) -> Result<Program> {
        let names = self.names.iter().map(ffi::c_text).collect::<Result<Vec<_>>>()?;
        let addresses: Vec<_> = names.iter().map(|name| name.as_ptr()).collect();
        let options = sys::ts_onnx_options {
            struct_size: sys::TS_ONNX_OPTIONS_SIZE,
            dim_count: ffi::count(names.len()),
            dim_names: addresses.as_ptr(),
            dim_sizes: self.most.as_ptr(),
            dim_least: self.least.as_ptr(),
        };
        create(|program, error| call(&options, program, error)).map(Program)
    }
}
