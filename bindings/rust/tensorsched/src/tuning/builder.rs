//! Builds a program out of tensors and index expressions.

use crate::boundary::Boundary;
use crate::error::create;
use crate::{ffi, sys, Element, Error, Expr, Program, Result, Type, View};
use std::{cell::RefCell, ffi::CString, mem, os::raw::c_void, ptr};

/// Builds a [`Program`]. It keeps its first error for [`finish`](Self::finish), so a formula is
/// written with no checks.
#[derive(Debug)]
pub struct Builder {
    pub(super) raw: *mut sys::ts_builder,
    /// The first of the faults that the library cannot see.
    fault: RefCell<Option<Error>>,
}

// The library keeps nothing for a thread, and a builder that has lent out a handle cannot move.
unsafe impl Send for Builder {}

/// A tensor of the program that is being built.
#[derive(Clone, Copy, Debug)]
pub struct Node<'b> {
    builder: &'b Builder,
    id: sys::ts_tensor,
    /// The library reads as many of a convolution's options as this calls for.
    rank: usize,
}

/// The options of [`Node::conv`]. Empty lists mean strides and dilations of 1, and no padding.
#[derive(Clone, Copy, Debug, Default)]
pub struct Conv<'a> {
    /// 0 means 1.
    pub groups: usize,
    /// One for each spatial axis.
    pub strides: &'a [usize],
    /// Likewise.
    pub dilations: &'a [usize],
    /// The start of each spatial axis, then the end of each.
    pub pads: &'a [usize],
}

impl Builder {
    /// An empty one.
    pub fn new() -> Self {
        Self { raw: unsafe { sys::ts_builder_create() }, fault: RefCell::default() }
    }

    /// Validates the program, or gives the first error.
    pub fn finish(mut self) -> Result<Program> {
        if let Some(fault) = self.fault.take() {
            return Err(fault);
        }
        let raw = mem::replace(&mut self.raw, ptr::null_mut());
        create(|program, error| unsafe { sys::ts_builder_finish(raw, program, error) }).map(Program)
    }

    /// A tensor that each run is given.
    pub fn input(&self, name: &str, element: Type, shape: &[usize]) -> Node<'_> {
        let (name, rank, shape) = (self.name(name), ffi::count(shape.len()), ffi::extents(shape));
        let id = unsafe { sys::ts_input(self.raw, name.as_ptr(), element.0, rank, shape.as_ptr()) };
        self.node(id, shape.len())
    }

    /// Weights, which are copied. Tuning may repack them.
    pub fn constant<T: Element>(&self, name: &str, shape: &[usize], data: &[T]) -> Node<'_> {
        if let Err(error) = View::new(shape, data) {
            return self.node(self.refuse(format!("constant {name:?}: {error}")), shape.len());
        }
        let (name, rank, shape) = (self.name(name), ffi::count(shape.len()), ffi::extents(shape));
        let data = data.as_ptr().cast();
        let id = unsafe {
            sys::ts_constant(self.raw, name.as_ptr(), T::TYPE.0, rank, shape.as_ptr(), data)
        };
        self.node(id, shape.len())
    }

    /// Makes a tensor a result of the program.
    pub fn output(&self, name: &str, tensor: Node) {
        let (name, tensor) = (self.name(name), self.own(tensor.builder, tensor.id));
        unsafe { sys::ts_output(self.raw, name.as_ptr(), tensor) }
    }

    /// An i64 that runs from 0 to `extent - 1`.
    pub fn axis(&self, extent: usize) -> Expr<'_> {
        self.expr(unsafe { sys::ts_axis(self.raw, ffi::extent(extent)) })
    }

    /// An i64, to add to an axis or compare with one.
    pub fn index(&self, value: i64) -> Expr<'_> {
        self.int(Type::I64, value)
    }

    /// A number of any type.
    pub fn int(&self, element: Type, value: i64) -> Expr<'_> {
        self.expr(unsafe { sys::ts_int(self.raw, element.0, value) })
    }

    /// A number of a floating type.
    pub fn float(&self, element: Type, value: f64) -> Expr<'_> {
        self.expr(unsafe { sys::ts_float(self.raw, element.0, value) })
    }

    /// Folds a tuple over the axes, as argmax and running softmax need. `combine` is called once,
    /// to write the formula that merges two tuples. That must be associative and commutative, and
    /// `identity` must be constants whose merge with any tuple gives that tuple.
    pub fn fold<'b, const N: usize>(
        &'b self,
        values: [Expr; N],
        identity: [Expr; N],
        axes: &[Expr],
        mut combine: impl FnMut([Expr<'b>; N], [Expr<'b>; N]) -> [Expr<'b>; N],
    ) -> [Expr<'b>; N] {
        let boundary = Boundary::default();
        let mut merge: &mut Merge<N> = &mut |left, right, merged| {
            boundary.always(|| {
                let exprs = |ids: [sys::ts_expr; N]| ids.map(|id| self.expr(id));
                *merged = combine(exprs(left), exprs(right)).map(|x| self.own(x.builder, x.id));
            })
        };
        let (values, identity, axes) = (self.ids(&values), self.ids(&identity), self.ids(axes));
        let mut results = [0; N];
        unsafe {
            sys::ts_reduce_tuple(
                self.raw,
                ffi::count(N),
                values.as_ptr(),
                identity.as_ptr(),
                Some(merge_tuples::<N>),
                ptr::addr_of_mut!(merge).cast(),
                ffi::count(axes.len()),
                axes.as_ptr(),
                results.as_mut_ptr(),
            );
        }
        boundary.resume();
        results.map(|id| self.expr(id))
    }

    pub(super) fn node(&self, id: sys::ts_tensor, rank: usize) -> Node<'_> {
        Node { builder: self, id, rank }
    }

    pub(super) fn expr(&self, id: sys::ts_expr) -> Expr<'_> {
        Expr { builder: self, id }
    }

    /// Another builder's number would stand for something else here.
    pub(super) fn own(&self, owner: &Builder, id: i32) -> i32 {
        if !ptr::eq(self, owner) {
            return self.refuse("a tensor or an expression belongs to another builder".into());
        }
        id
    }

    pub(super) fn ids(&self, exprs: &[Expr]) -> Vec<sys::ts_expr> {
        exprs.iter().map(|x| self.own(x.builder, x.id)).collect()
    }

    /// Gives the number of no tensor and no expression.
    fn refuse(&self, message: String) -> i32 {
        self.fault.borrow_mut().get_or_insert(Error::invalid(message));
        0
    }

    fn name(&self, name: &str) -> CString {
        ffi::c_text(name).unwrap_or_else(|error| {
            self.refuse(format!("the name {error}"));
            CString::default()
        })
    }
}

type Merge<'a, const N: usize> =
    dyn FnMut([sys::ts_expr; N], [sys::ts_expr; N], &mut [sys::ts_expr; N]) + 'a;

unsafe extern "C" fn merge_tuples<const N: usize>(
    user: *mut c_void,
    _: *mut sys::ts_builder,
    left: *const sys::ts_expr,
    right: *const sys::ts_expr,
    merged: *mut sys::ts_expr,
) {
    let mut result = [0; N];
    (*user.cast::<&mut Merge<N>>())(*left.cast(), *right.cast(), &mut result);
    merged.cast::<[sys::ts_expr; N]>().write(result);
}

impl Default for Builder {
    fn default() -> Self {
        Self::new()
    }
}

impl Drop for Builder {
    fn drop(&mut self) {
        unsafe { sys::ts_builder_destroy(self.raw) }
    }
}

impl<'b> Node<'b> {
    /// One element. An index made of axes and integers must provably lie in range, given the
    /// selects around it. One that depends on a tensor's contents is clamped into range.
    pub fn at(self, indices: &[Expr]) -> Expr<'b> {
        let (b, indices) = (self.builder, self.builder.ids(indices));
        b.expr(unsafe { sys::ts_load(b.raw, self.id, ffi::count(indices.len()), indices.as_ptr()) })
    }

    /// NumPy's matmul, with its broadcasting.
    pub fn matmul(self, other: Node) -> Self {
        let b = self.builder;
        let id = unsafe { sys::ts_matmul(b.raw, self.id, b.own(other.builder, other.id)) };
        // A vector gains an axis, which the result loses again.
        let vectors = usize::from(self.rank == 1) + usize::from(other.rank == 1);
        b.node(id, self.rank.max(other.rank).max(2) - vectors)
    }

    /// Convolves `[N, C, spatial...]` with weights `[M, C / groups, window...]`.
    pub fn conv(self, weights: Node, options: Conv) -> Self {
        let b = self.builder;
        let spatial = self.rank.saturating_sub(2);
        let list = |name: &str, given: &[usize], length: usize| {
            if !given.is_empty() && given.len() != length {
                b.refuse(format!("the convolution needs {length} {name}, and not {given:?}"));
            }
            (given.len() == length).then(|| ffi::extents(given))
        };
        let strides = list("strides", options.strides, spatial);
        let dilations = list("dilations", options.dilations, spatial);
        let pads = list("pads", options.pads, 2 * spatial);
        let address = |list: &Option<Vec<i64>>| list.as_ref().map_or(ptr::null(), |l| l.as_ptr());
        let options = sys::ts_conv_options {
            struct_size: sys::TS_CONV_OPTIONS_SIZE,
            groups: ffi::count(options.groups),
            strides: address(&strides),
            dilations: address(&dilations),
            pads: address(&pads),
        };
        let weights = b.own(weights.builder, weights.id);
        b.node(unsafe { sys::ts_conv(b.raw, self.id, weights, &options) }, self.rank)
    }
}
