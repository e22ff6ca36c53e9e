//! All that needs the whole library, and not just its runtime.

mod builder;
mod expr;
mod measurement;
mod measurer;
mod onnx;
mod program;
mod space;
mod strategy;
mod tuner;

pub use builder::{Builder, Conv, Node};
pub use expr::Expr;
pub use measurement::{Failure, Measurement};
pub use measurer::{Measurer, Trial, TrialId};
pub use onnx::Onnx;
pub use program::Program;
pub use space::{Decision, Point, Space};
pub use strategy::{Search, Strategy};
pub use tuner::{Fusion, Progress, Tuner};
