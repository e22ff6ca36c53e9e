//! Carries the error or the panic of a callback past the C library's frames.

use crate::{sys, Error, Result};
use std::any::Any;
use std::cell::RefCell;
use std::panic::{self, AssertUnwindSafe};

enum Escape {
    Error(Error),
    Panic(Box<dyn Any + Send>),
}

/// Serves all the callbacks of one call, which come on that call's thread.
#[derive(Default)]
pub struct Boundary(RefCell<Option<Escape>>);

impl Boundary {
    /// Runs a callback, unless an earlier one has failed.
    pub fn guard(&self, callback: impl FnOnce() -> Result<()>) -> sys::ts_status {
        if self.0.borrow().is_none() {
            self.always(|| {
                if let Err(error) = callback() {
                    self.0.borrow_mut().get_or_insert(Escape::Error(error));
                }
            });
        }
        match *self.0.borrow() {
            None => sys::TS_OK,
            Some(_) => sys::TS_ERROR_CALLBACK,
        }
    }

    /// Runs a callback that cleans up. The first panic outranks all else.
    pub fn always(&self, callback: impl FnOnce()) {
        if let Err(payload) = panic::catch_unwind(AssertUnwindSafe(callback)) {
            let mut escape = self.0.borrow_mut();
            let loser = match *escape {
                Some(Escape::Panic(_)) => Some(Escape::Panic(payload)),
                _ => escape.replace(Escape::Panic(payload)),
            };
            drop(escape);
            // To drop it runs the caller's code, which could panic in its turn.
            std::mem::forget(panic::catch_unwind(AssertUnwindSafe(|| drop(loser))));
        }
    }

    /// Once the call has returned, goes on with a callback's panic, or gives its error.
    pub fn resume(&self) -> Option<Error> {
        match self.0.take()? {
            Escape::Error(error) => Some(error),
            Escape::Panic(payload) => panic::resume_unwind(payload),
        }
    }

    /// The call's own result counts only if no callback has failed.
    pub fn finish<T>(&self, result: Result<T>) -> Result<T> {
        self.resume().map_or(result, Err)
    }
}
