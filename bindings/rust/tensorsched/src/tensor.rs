//! Tensors, which are dense and row-major, and the check that they are those that a call needs.

use crate::{ffi, sys, Error, ErrorKind, Result};
use std::{borrow::Cow, fmt, mem, slice};

/// The type of a tensor's elements.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Type(pub(crate) sys::ts_type);

impl Type {
    /// The bytes of one element.
    pub fn size(self) -> usize {
        unsafe { sys::ts_type_size(self.0) }
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(&unsafe { ffi::text(sys::ts_type_name(self.0)) })
    }
}

impl fmt::Debug for Type {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// The bits of an IEEE half.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(transparent)]
pub struct F16(pub u16);

/// The upper 16 bits of an `f32`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(transparent)]
pub struct Bf16(pub u16);

mod sealed {
    pub trait Sealed {}
}

/// What a tensor can hold.
pub trait Element: Copy + sealed::Sealed {
    /// The library's name for it.
    const TYPE: Type;
}

macro_rules! elements {
    ($($element:ident $name:ident $code:ident,)*) => {$(
        impl Type {
            #[doc = concat!("That of [`", stringify!($element), "`].")]
            pub const $name: Type = Type(sys::$code);
        }
        impl sealed::Sealed for $element {}
        impl Element for $element {
            const TYPE: Type = Type::$name;
        }
    )*};
}

elements! {
    f32 F32 TS_F32, f64 F64 TS_F64, F16 F16 TS_F16, Bf16 BF16 TS_BF16, bool BOOL TS_BOOL,
    i8 I8 TS_I8, i16 I16 TS_I16, i32 I32 TS_I32, i64 I64 TS_I64,
    u8 U8 TS_U8, u16 U16 TS_U16, u32 U32 TS_U32, u64 U64 TS_U64,
}

/// An input or an output, as a program or a module declares it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct TensorInfo<'a> {
    /// As in the model, but for bytes that are not UTF-8.
    pub name: Cow<'a, str>,
    /// The type of its elements.
    pub element: Type,
    /// Its extents.
    pub shape: &'a [usize],
    /// Its size.
    pub bytes: usize,
}

impl<'a> TensorInfo<'a> {
    /// The tensors that `at` gives, which must live for `'a`.
    pub(crate) unsafe fn list(
        at: impl Fn(u32) -> *const sys::ts_tensor_info,
    ) -> impl Iterator<Item = TensorInfo<'a>> {
        ffi::items::<'a>(at).map(|raw| Self {
            name: ffi::text(raw.name),
            element: Type(raw.type_),
            // The library exists only for 64 bits, and no extent is negative.
            shape: ffi::slice(raw.shape.cast(), raw.rank as usize),
            bytes: raw.bytes as usize,
        })
    }
}

/// Refuses other tensors than the declared ones. `role` is "input" or "output".
pub(crate) fn check_tensors<'a, 'b>(
    role: &str,
    declared: impl Iterator<Item = TensorInfo<'a>>,
    mut given: impl ExactSizeIterator<Item = (Type, &'b [usize])>,
) -> Result<()> {
    let count = given.len();
    for TensorInfo { name, element, shape, .. } in declared {
        let fault = match given.next() {
            None => format!("is missing: {count} {role}s were given"),
            Some((its, _)) if its != element => format!("has the type {its}, and needs {element}"),
            Some((_, its)) if its != shape => format!("has the shape {its:?}, and needs {shape:?}"),
            Some(_) => continue,
        };
        return Err(Error::invalid(format!("{role} {name:?} {fault}")));
    }
    match count - given.len() {
        needed if needed == count => Ok(()),
        needed => Err(Error::invalid(format!("{count} {role}s were given, and it has {needed}"))),
    }
}

fn checked_shape(shape: &[usize], length: usize) -> Result<Vec<usize>> {
    if shape.iter().fold(1, |product, &extent| extent.saturating_mul(product)) != length {
        return Err(Error::invalid(format!("the shape {shape:?} does not have {length} elements")));
    }
    Ok(shape.to_vec())
}

/// The bytes are aligned for `element`.
fn typed<T: Element>(element: Type, bytes: &[u8]) -> Result<&[T]> {
    if T::TYPE != element {
        return Err(Error::invalid(format!("the tensor holds {element}, and not {}", T::TYPE)));
    }
    if element == Type::BOOL && bytes.iter().any(|&byte| byte > 1) {
        return Err(Error::invalid("the tensor has a bool that is neither 0 nor 1".into()));
    }
    Ok(unsafe { ffi::slice(bytes.as_ptr().cast(), bytes.len() / mem::size_of::<T>()) })
}

/// A tensor to read, in memory that it borrows.
#[derive(Clone, Debug)]
pub struct View<'a> {
    pub(crate) element: Type,
    pub(crate) shape: Cow<'a, [usize]>,
    pub(crate) bytes: &'a [u8],
}

impl<'a> View<'a> {
    /// Fails unless the shape has as many elements as `data`.
    pub fn new<T: Element>(shape: &[usize], data: &'a [T]) -> Result<Self> {
        let bytes = unsafe { slice::from_raw_parts(data.as_ptr().cast(), mem::size_of_val(data)) };
        Ok(Self { element: T::TYPE, shape: checked_shape(shape, data.len())?.into(), bytes })
    }

    /// The type of its elements.
    pub fn element(&self) -> Type {
        self.element
    }

    /// Its extents.
    pub fn shape(&self) -> &[usize] {
        &self.shape
    }

    /// Its elements, if they are `T`s.
    pub fn as_slice<T: Element>(&self) -> Result<&'a [T]> {
        typed(self.element, self.bytes)
    }

    /// Its memory.
    pub fn as_bytes(&self) -> &'a [u8] {
        self.bytes
    }
}

/// A tensor for a run to write, in memory that it borrows.
#[derive(Debug)]
pub struct ViewMut<'a> {
    pub(crate) element: Type,
    pub(crate) shape: Cow<'a, [usize]>,
    pub(crate) bytes: &'a mut [u8],
}

impl<'a> ViewMut<'a> {
    /// Fails unless the shape has as many elements as `data`.
    pub fn new<T: Element>(shape: &[usize], data: &'a mut [T]) -> Result<Self> {
        let (shape, size) = (checked_shape(shape, data.len())?.into(), mem::size_of_val(data));
        let bytes = unsafe { slice::from_raw_parts_mut(data.as_mut_ptr().cast(), size) };
        Ok(Self { element: T::TYPE, shape, bytes })
    }
}

/// A tensor that owns its memory.
#[derive(Clone)]
pub struct Tensor {
    element: Type,
    shape: Vec<usize>,
    /// Words are aligned for any element.
    words: Vec<u64>,
    size: usize,
}

impl Tensor {
    /// One that is full of zeros.
    pub fn zeros(element: Type, shape: &[usize]) -> Result<Self> {
        let size = shape.iter().fold(element.size(), |size, &extent| size.saturating_mul(extent));
        let mut words = Vec::new();
        words.try_reserve_exact(size / 8 + 1).map_err(|_| {
            Error::new(ErrorKind::Memory, format!("out of memory for {element}{shape:?}"))
        })?;
        words.resize(size / 8 + 1, 0);
        Ok(Self { element, shape: shape.to_vec(), words, size })
    }

    pub(crate) fn zeros_for<'a>(list: impl Iterator<Item = TensorInfo<'a>>) -> Result<Vec<Self>> {
        list.map(|info| Self::zeros(info.element, info.shape)).collect()
    }

    /// The type of its elements.
    pub fn element(&self) -> Type {
        self.element
    }

    /// Its extents.
    pub fn shape(&self) -> &[usize] {
        &self.shape
    }

    /// Its elements, if they are `T`s.
    pub fn as_slice<T: Element>(&self) -> Result<&[T]> {
        self.view().as_slice()
    }

    /// Likewise.
    pub fn as_mut_slice<T: Element>(&mut self) -> Result<&mut [T]> {
        let length = self.as_slice::<T>()?.len();
        Ok(unsafe { slice::from_raw_parts_mut(self.words.as_mut_ptr().cast(), length) })
    }

    /// Lends it as an input.
    pub fn view(&self) -> View<'_> {
        let bytes = unsafe { slice::from_raw_parts(self.words.as_ptr().cast(), self.size) };
        View { element: self.element, shape: Cow::Borrowed(&self.shape), bytes }
    }

    /// Lends it as an output.
    pub fn view_mut(&mut self) -> ViewMut<'_> {
        let bytes = unsafe { slice::from_raw_parts_mut(self.words.as_mut_ptr().cast(), self.size) };
        ViewMut { element: self.element, shape: Cow::Borrowed(&self.shape), bytes }
    }
}

impl fmt::Debug for Tensor {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "Tensor({}{:?})", self.element, self.shape)
    }
}
