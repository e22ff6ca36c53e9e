//! The scalar expressions of a program that is being built.

use crate::{ffi, sys, Builder, Node, Type};
use std::ops;

/// A scalar. Operands have one type: nothing converts by itself. Integers wrap, and dividing one
/// by zero gives 0. `!`, `&`, `|` and `^` are logical on bools, and bitwise on integers.
#[derive(Clone, Copy, Debug)]
pub struct Expr<'b> {
    pub(super) builder: &'b Builder,
    pub(super) id: sys::ts_expr,
}

macro_rules! methods {
    (unary: $($name:ident $op:ident $doc:literal,)*) => {$(
        #[doc = $doc]
        pub fn $name(self) -> Self {
            self.unary(sys::$op)
        }
    )*};
    ($by:ident($argument:ident: $type:ty): $($name:ident $op:ident $doc:literal,)*) => {$(
        #[doc = $doc]
        pub fn $name(self, $argument: $type) -> Self {
            self.$by(sys::$op, $argument)
        }
    )*};
}

impl<'b> Expr<'b> {
    methods! { unary:
        abs TS_ABS "The magnitude.",
        floor TS_FLOOR "Rounds down.",
        ceil TS_CEIL "Rounds up.",
        round TS_ROUND "Rounds to the nearest, with ties to even.",
        sqrt TS_SQRT "The square root.",
        exp TS_EXP "e to this power.",
        ln TS_LOG "The natural logarithm.",
        tanh TS_TANH "The hyperbolic tangent.",
        erf TS_ERF "The error function.",
        sin TS_SIN "The sine.",
        cos TS_COS "The cosine.",
        atan TS_ATAN "The arctangent.",
    }

    methods! { binary(other: Self):
        floor_div TS_FLOOR_DIV "Divides integers towards minus infinity, where `/` goes towards 0.",
        floor_mod TS_FLOOR_MOD "The remainder of that, with the divisor's sign.",
        min TS_MIN "The lesser, or NaN if either is NaN.",
        max TS_MAX "The greater, or NaN if either is NaN.",
        eq TS_EQ "`==`, as a bool.",
        ne TS_NE "`!=`, as a bool.",
        lt TS_LT "`<`, as a bool.",
        le TS_LE "`<=`, as a bool.",
        gt TS_GT "`>`, as a bool.",
        ge TS_GE "`>=`, as a bool.",
    }

    methods! { reduce(axes: &[Expr]):
        sum TS_ADD "Adds over the axes, in any order.",
        product TS_MUL "Multiplies over the axes.",
        min_over TS_MIN "The least over the axes.",
        max_over TS_MAX "The greatest over the axes.",
        all TS_AND "Folds by `&` over the axes.",
        any TS_OR "Folds by `|` over the axes.",
        parity TS_XOR "Folds by `^` over the axes.",
    }

    /// Chooses by this bool. Only the chosen side is read, which is how padding is written.
    pub fn select(self, then: Self, otherwise: Self) -> Self {
        let (b, sides) = (self.builder, self.builder.ids(&[then, otherwise]));
        b.expr(unsafe { sys::ts_select(b.raw, self.id, sides[0], sides[1]) })
    }

    /// Converts it. A float becomes an integer as by Rust's `as`, and anything but 0 is true.
    pub fn cast(self, to: Type) -> Self {
        self.builder.expr(unsafe { sys::ts_cast(self.builder.raw, to.0, self.id) })
    }

    /// The same bits, as another type of number of the same size.
    pub fn reinterpret(self, to: Type) -> Self {
        self.builder.expr(unsafe { sys::ts_reinterpret(self.builder.raw, to.0, self.id) })
    }

    /// The tensor whose element at `axes` is this.
    pub fn compute(self, axes: &[Expr]) -> Node<'b> {
        let (b, axes) = (self.builder, self.builder.ids(axes));
        let id = unsafe { sys::ts_compute(b.raw, self.id, ffi::count(axes.len()), axes.as_ptr()) };
        b.node(id, axes.len())
    }

    fn unary(self, op: sys::ts_op) -> Self {
        self.builder.expr(unsafe { sys::ts_unary(self.builder.raw, op, self.id) })
    }

    fn binary(self, op: sys::ts_op, other: Self) -> Self {
        let b = self.builder;
        b.expr(unsafe { sys::ts_binary(b.raw, op, self.id, b.own(other.builder, other.id)) })
    }

    fn reduce(self, op: sys::ts_op, axes: &[Expr]) -> Self {
        let (b, axes) = (self.builder, self.builder.ids(axes));
        b.expr(unsafe { sys::ts_reduce(b.raw, op, self.id, ffi::count(axes.len()), axes.as_ptr()) })
    }
}

macro_rules! operators {
    ($($trait:ident $name:ident $by:ident($op:ident $(, $other:ident)?),)*) => {$(
        impl ops::$trait for Expr<'_> {
            type Output = Self;

            fn $name(self $(, $other: Self)?) -> Self {
                self.$by(sys::$op $(, $other)?)
            }
        }
    )*};
}

operators! {
    Neg neg unary(TS_NEG),
    Not not unary(TS_NOT),
    Add add binary(TS_ADD, other),
    Sub sub binary(TS_SUB, other),
    Mul mul binary(TS_MUL, other),
    Div div binary(TS_DIV, other),
    BitAnd bitand binary(TS_AND, other),
    BitOr bitor binary(TS_OR, other),
    BitXor bitxor binary(TS_XOR, other),
}
