//! Converts text, arrays and counts to and from C's.

use crate::{Error, Result};
use std::borrow::Cow;
use std::ffi::{CStr, CString, OsStr};
use std::os::{raw::c_char, unix::ffi::OsStrExt};

/// Null is the empty text. The caller chooses a lifetime that the text has.
pub unsafe fn text<'a>(start: *const c_char) -> Cow<'a, str> {
    if start.is_null() {
        return "".into();
    }
    CStr::from_ptr(start).to_string_lossy()
}

/// An empty array may be null. The caller chooses a lifetime that the array has.
pub unsafe fn slice<'a, T>(start: *const T, count: usize) -> &'a [T] {
    if count == 0 {
        return &[];
    }
    std::slice::from_raw_parts(start, count)
}

/// The items of a call that gives null for an index past the last.
pub unsafe fn items<'a, T: 'a>(at: impl Fn(u32) -> *const T) -> impl Iterator<Item = &'a T> {
    (0..).map_while(move |index| at(index).as_ref())
}

pub fn c_text(text: impl AsRef<OsStr>) -> Result<CString> {
    let text = text.as_ref();
    CString::new(text.as_bytes()).map_err(|_| Error::invalid(format!("{text:?} contains a NUL")))
}

/// Past the range, it gives a count that the library refuses, where a cast would give another.
pub fn count(count: usize) -> u32 {
    count.try_into().unwrap_or(u32::MAX)
}

/// Likewise.
pub fn extent(extent: usize) -> i64 {
    extent.try_into().unwrap_or(i64::MAX)
}

pub fn extents(extents: &[usize]) -> Vec<i64> {
    extents.iter().copied().map(extent).collect()
}
