//! All of tensorsched's C interface, as its headers declare it. They are the reference.
//!
//! Start a struct from `std::mem::zeroed()`, and set its `struct_size` to its `_SIZE` constant.
//! Without the feature `tuner`, only the calls of `runtime.h` link.
#![allow(non_camel_case_types)]

use std::os::raw::{c_char, c_void};

include!("declarations.rs");
