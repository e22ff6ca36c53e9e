//! A tensor program, before it is tuned.

use crate::error::{check, create};
use crate::tensor::check_tensors;
use crate::{ffi, sys, Result, Tensor, TensorInfo, View};
use std::fmt;

/// An immutable, valid program, from a [`Builder`](crate::Builder) or from [`Onnx`](crate::Onnx).
/// It displays as its formulas.
pub struct Program(pub(crate) *mut sys::ts_program);

// A program is immutable.
unsafe impl Send for Program {}
unsafe impl Sync for Program {}

impl Program {
    /// Reads what [`to_bytes`](Self::to_bytes) gave.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        create(|program, error| unsafe {
            sys::ts_program_deserialize(bytes.as_ptr().cast(), bytes.len(), program, error)
        })
        .map(Self)
    }

    /// A versioned form with the constants, which the command tunes from a file named `*.tsp`.
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        let mut size = 0;
        unsafe {
            let start =
                create(|start, error| sys::ts_program_serialize(self.0, start, &mut size, error))?;
            let bytes = ffi::slice(start.cast::<u8>(), size).to_vec();
            sys::ts_free(start);
            Ok(bytes)
        }
    }

    /// For the calls of [`sys`].
    pub fn as_raw(&self) -> *const sys::ts_program {
        self.0
    }

    /// In the order in which a run takes them.
    pub fn inputs(&self) -> impl Iterator<Item = TensorInfo<'_>> + '_ {
        unsafe { TensorInfo::list(|index| sys::ts_program_input(self.as_raw(), index)) }
    }

    /// In the order in which a run gives them.
    pub fn outputs(&self) -> impl Iterator<Item = TensorInfo<'_>> + '_ {
        unsafe { TensorInfo::list(|index| sys::ts_program_output(self.as_raw(), index)) }
    }

    /// Runs the reference interpreter, which defines what a program means, and is slow.
    pub fn interpret(&self, inputs: &[View]) -> Result<Vec<Tensor>> {
        check_tensors("input", self.inputs(), inputs.iter().map(|t| (t.element, t.shape())))?;
        let mut outputs = Tensor::zeros_for(self.outputs())?;
        let from: Vec<_> = inputs.iter().map(|t| t.bytes.as_ptr().cast()).collect();
        let to: Vec<_> =
            outputs.iter_mut().map(|t| t.view_mut().bytes.as_mut_ptr().cast()).collect();
        check(|error| unsafe {
            sys::ts_program_interpret(self.0, from.as_ptr(), to.as_ptr(), error)
        })?;
        Ok(outputs)
    }
}

impl Drop for Program {
    fn drop(&mut self) {
        unsafe { sys::ts_program_destroy(self.0) }
    }
}

impl fmt::Display for Program {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        unsafe {
            let start = create(|text, error| sys::ts_program_print(self.0, text, error));
            let start = start.map_err(|_| fmt::Error)?;
            let text = ffi::text(start).into_owned();
            sys::ts_free(start.cast());
            f.write_str(&text)
        }
    }
}

impl fmt::Debug for Program {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
