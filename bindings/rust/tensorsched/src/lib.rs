//! Tunes tensor programs into machine code for the machine at hand, and runs them.
//!
//! ```
//! # #[cfg(feature = "tuner")] {
//! use tensorsched::{Builder, Session, Tuner, Type, View};
//!
//! let b = Builder::new();
//! let x = b.input("x", Type::F32, &[2, 3]);
//! let (i, j) = (b.axis(2), b.axis(3));
//! b.output("squares", (x.at(&[i, j]) * x.at(&[i, j])).sum(&[j]).compute(&[i]));
//! let module = Tuner::new().trials(0).tune(&b.finish()?)?;
//!
//! let x = View::new(&[2, 3], &[1f32, 2., 3., 4., 5., 6.])?;
//! let outputs = Session::new().run(&module, &[x])?;
//! assert_eq!(outputs[0].as_slice::<f32>()?, [14., 77.]);
//! # }
//! # Ok::<(), tensorsched::Error>(())
//! ```
//!
//! A callback that fails or panics stops the call that it serves. Once the C library has cleaned
//! up, that call returns the callback's own error, or goes on with its panic.
#![deny(missing_docs)]

mod boundary;
mod error;
mod ffi;
mod module;
mod session;
mod tensor;
#[cfg(feature = "tuner")]
mod tuning;

pub use error::{Error, ErrorKind, Result};
pub use module::{Dim, Kernel, Module, ModuleRef};
pub use session::{Executor, Session};
pub use tensor::{Bf16, Element, Tensor, TensorInfo, Type, View, ViewMut, F16};
pub use tensorsched_sys as sys;
#[cfg(feature = "tuner")]
pub use tuning::*;

/// The C library's version, as "major.minor.patch".
pub fn version() -> String {
    unsafe { ffi::text(sys::ts_version()) }.into_owned()
}
