//! The one type of error.

use crate::{ffi, sys};
use std::{error, fmt, mem};

/// What a call gives.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// The sort of an [`Error`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// A wrong argument or program.
    Invalid,
    /// Valid, but beyond this version or this machine.
    Unsupported,
    /// Past a stated limit of size or nesting.
    Limit,
    /// Out of memory.
    Memory,
    /// A file cannot be read or written.
    Io,
    /// A damaged file, or one of another kind or a newer version.
    Format,
    /// The compiler or the runner is missing or failed.
    Helper,
    /// A strategy or a measurer failed.
    Callback,
    /// A GPU or its driver failed.
    Device,
    /// A fault in tensorsched.
    Internal,
}

/// A failure, whose message names the thing and the cause.
pub struct Error {
    kind: ErrorKind,
    inner: Box<dyn error::Error + Send + Sync>,
}

impl Error {
    /// An error for a strategy or a measurer to return, from a message or from any other error.
    pub fn callback(inner: impl Into<Box<dyn error::Error + Send + Sync>>) -> Self {
        Self::new(ErrorKind::Callback, inner)
    }

    /// Its sort.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    /// What [`Error::callback`] was given, if that was an `E`.
    pub fn downcast_ref<E: error::Error + 'static>(&self) -> Option<&E> {
        self.inner.downcast_ref()
    }

    pub(crate) fn new(
        kind: ErrorKind,
        inner: impl Into<Box<dyn error::Error + Send + Sync>>,
    ) -> Self {
        Self { kind, inner: inner.into() }
    }

    pub(crate) fn invalid(message: String) -> Self {
        Self::new(ErrorKind::Invalid, message)
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        fmt::Display::fmt(&self.inner, f)
    }
}

/// This is what a `main` that fails prints, so it reads as a sentence.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{:?}: {self}", self.kind)
    }
}

impl error::Error for Error {
    fn source(&self) -> Option<&(dyn error::Error + 'static)> {
        self.inner.source()
    }
}

/// Makes a call of the C library that ends in a `ts_error`.
pub(crate) fn check(call: impl FnOnce(*mut sys::ts_error) -> sys::ts_status) -> Result<()> {
    let mut error: sys::ts_error = unsafe { mem::zeroed() };
    let kind = match call(&mut error) {
        sys::TS_OK => return Ok(()),
        sys::TS_ERROR_INVALID => ErrorKind::Invalid,
        sys::TS_ERROR_UNSUPPORTED => ErrorKind::Unsupported,
        sys::TS_ERROR_LIMIT => ErrorKind::Limit,
        sys::TS_ERROR_MEMORY => ErrorKind::Memory,
        sys::TS_ERROR_IO => ErrorKind::Io,
        sys::TS_ERROR_FORMAT => ErrorKind::Format,
        sys::TS_ERROR_HELPER => ErrorKind::Helper,
        sys::TS_ERROR_CALLBACK => ErrorKind::Callback,
        sys::TS_ERROR_DEVICE => ErrorKind::Device,
        _ => ErrorKind::Internal,
    };
    Err(Error::new(kind, unsafe { ffi::text(error.message.as_ptr()) }))
}

/// Likewise, for a call that hands out an object.
pub(crate) fn create<T>(
    call: impl FnOnce(*mut *mut T, *mut sys::ts_error) -> sys::ts_status,
) -> Result<*mut T> {
    let mut object = std::ptr::null_mut();
    check(|error| call(&mut object, error))?;
    Ok(object)
}
