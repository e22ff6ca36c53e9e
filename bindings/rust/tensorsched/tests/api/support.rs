use std::{fmt::Debug, panic, path::PathBuf};
use tensorsched::{Builder, ErrorKind, ModuleRef, Program, Result, Session, Tuner, Type, View};

pub const N: usize = 24;

/// y = x @ x.
pub fn square() -> Program {
    let b = Builder::new();
    let x = b.input("x", Type::F32, &[N, N]);
    b.output("y", x.matmul(x));
    b.finish().unwrap()
}

/// Small integers add up exactly in any order.
pub fn assert_squares(session: &mut Session, module: &ModuleRef) {
    let x: Vec<f32> = (0..N * N).map(|i| (i % 7) as f32).collect();
    let element = |at| (0..N).map(|r| x[at / N * N + r] * x[r * N + at % N]).sum();
    let expected: Vec<f32> = (0..N * N).map(element).collect();
    let outputs = session.run(module, &[View::new(&[N, N], &x).unwrap()]).unwrap();
    assert_eq!(outputs[0].as_slice::<f32>().unwrap(), expected);
}

pub fn tuner<'a>(trials: usize) -> Tuner<'a> {
    Tuner::new().threads(1).compilers(1).trials(trials)
}

#[track_caller]
pub fn assert_fails(result: Result<impl Debug>, kind: ErrorKind, words: &str) {
    let error = result.unwrap_err();
    assert!(error.kind() == kind && error.to_string().contains(words), "{error:?}");
}

/// Panics without the hook, which would print.
pub fn panic_with(word: &'static str) -> ! {
    panic::resume_unwind(Box::new(word))
}

pub fn panic_of<T: Debug>(call: impl FnOnce() -> T) -> &'static str {
    *panic::catch_unwind(panic::AssertUnwindSafe(call)).unwrap_err().downcast().unwrap()
}

/// A path at which there is no file.
pub fn scratch(name: &str) -> PathBuf {
    let path = PathBuf::from(env!("CARGO_TARGET_TMPDIR")).join(name);
    std::fs::remove_file(&path).ok();
    path
}

/// An ONNX model of y = operator(x), for f32 x[n], in the wire format of protocol buffers.
pub fn onnx_model(operator: &str) -> Vec<u8> {
    fn field(number: u8, parts: &[&[u8]]) -> Vec<u8> {
        let body = parts.concat();
        [&[(number << 3) | 2, body.len() as u8], &body[..]].concat()
    }
    let shape = field(2, &[&field(1, &[&field(2, &[b"n"])])]);
    let floats = field(2, &[&field(1, &[&[1 << 3, 1], &shape])]);
    let (x, y) = (field(1, &[b"x"]), field(1, &[b"y"]));
    let node = field(1, &[&x, &field(2, &[b"y"]), &field(4, &[operator.as_bytes()])]);
    let graph = field(7, &[&node, &field(11, &[&x, &floats]), &field(12, &[&y, &floats])]);
    [&[1 << 3, 8], &graph[..], &field(8, &[&[2 << 3, 17]])].concat()
}
