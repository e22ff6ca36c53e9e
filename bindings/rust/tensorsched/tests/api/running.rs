use crate::support::*;
use std::alloc::{GlobalAlloc, Layout, System};
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::{cell::Cell, sync::Arc, thread};
use tensorsched::{Bf16, Builder, ErrorKind, Executor, Module, Onnx, Session, Tensor, Type};
use tensorsched::{View, ViewMut, F16};

struct Counting;

thread_local!(static ALLOCATIONS: Cell<usize> = const { Cell::new(0) });

#[global_allocator]
static ALLOCATOR: Counting = Counting;

unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.with(|count| count.set(count.get() + 1));
        System.alloc(layout)
    }

    unsafe fn dealloc(&self, memory: *mut u8, layout: Layout) {
        System.dealloc(memory, layout)
    }
}

#[test]
fn the_crate_and_the_library_are_one_release() {
    assert_eq!(tensorsched::version(), env!("CARGO_PKG_VERSION"));
}

#[test]
fn a_wrong_tensor_is_named_with_its_fault() {
    let module = tuner(0).tune(&square()).unwrap();
    let (floats, mut session) = ([0f32; N * N], Session::new());
    let x = View::new(&[N, N], &floats).unwrap();
    let cases = [
        (
            vec![View::new(&[N, N], &[0i32; N * N]).unwrap()],
            "\"x\" has the type i32, and needs f32",
        ),
        (vec![View::new(&[N * N], &floats).unwrap()], "has the shape [576], and needs [24, 24]"),
        (vec![], "input \"x\" is missing"),
        (vec![x.clone(), x.clone()], "2 inputs were given, and it has 1"),
    ];
    for (inputs, words) in cases {
        assert_fails(session.run(&module, &inputs), ErrorKind::Invalid, words);
    }
    let mut small = [0f32; N];
    let result = session.run_into(&module, &[x], &mut [ViewMut::new(&[N], &mut small).unwrap()]);
    assert_fails(result, ErrorKind::Invalid, "output \"y\" has the shape [24]");
}

#[test]
fn memory_is_never_taken_for_another_shape_or_type() {
    assert_fails(View::new(&[1 << 32, 1 << 32], &[0u8; 0]), ErrorKind::Invalid, "0 elements");
    assert_fails(ViewMut::new(&[], &mut [0u8; 2]), ErrorKind::Invalid, "2 elements");
    assert_fails(Tensor::zeros(Type::F32, &[1 << 32, 1 << 32]), ErrorKind::Memory, "f32[");
    let mut tensor = Tensor::zeros(Type::U8, &[3]).unwrap();
    assert_fails(tensor.as_mut_slice::<bool>(), ErrorKind::Invalid, "holds u8, and not bool");
}

#[test]
fn halves_bools_and_empty_tensors_pass_through_a_run() {
    let b = Builder::new();
    let i = b.axis(2);
    let x = b.input("x", Type::F16, &[2]).at(&[i]);
    b.output("y", x.cast(Type::BF16).compute(&[i]));
    b.output("positive", x.gt(b.float(Type::F16, 0.)).compute(&[i]));
    b.output("none", b.input("empty", Type::I64, &[0, 5]));
    let module = tuner(0).tune(&b.finish().unwrap()).unwrap();
    let x = View::new(&[2], &[F16(0x3c00), F16(0xc000)]).unwrap();
    let outputs = Session::new().run(&module, &[x, View::new::<i64>(&[0, 5], &[]).unwrap()]);
    let outputs = outputs.unwrap();
    assert_eq!(outputs[0].as_slice::<Bf16>().unwrap(), [Bf16(0x3f80), Bf16(0xc000)]);
    assert_eq!(outputs[1].as_slice::<bool>().unwrap(), [true, false]);
    assert_eq!(outputs[2].shape(), [0, 5]);
}

#[test]
fn only_the_first_run_allocates() {
    let module = tuner(0).tune(&square()).unwrap();
    let (x, mut y, mut session) = ([1f32; N * N], [0f32; N * N], Session::new());
    let inputs = [View::new(&[N, N], &x).unwrap()];
    let mut outputs = [ViewMut::new(&[N, N], &mut y).unwrap()];
    let allocated = [(); 2].map(|()| {
        ALLOCATIONS.with(|count| count.set(0));
        session.run_into(&module, &inputs, &mut outputs).unwrap();
        ALLOCATIONS.with(Cell::get) > 0
    });
    assert_eq!((allocated, y), ([true, false], [N as f32; N * N]));
}

#[test]
fn a_saved_module_outlives_its_source_and_serves_many_threads() {
    let path = scratch("square.tsm");
    tuner(0).threads(2).tune(&square()).unwrap().save(&path).unwrap();
    let bytes = unsafe { Module::load(&path) }.unwrap().as_bytes().to_vec();
    assert_fails(unsafe { Module::from_bytes(&bytes[..99]) }, ErrorKind::Format, "truncated");
    let module = unsafe { Module::from_bytes(&bytes) }.unwrap();
    drop(bytes);
    let session = Session::with_threads(module.threads()).unwrap();
    thread::scope(|scope| {
        for _ in 0..3 {
            scope.spawn(|| assert_squares(&mut session.clone(), &module));
        }
    });
    assert_fails(Session::with_threads(1 << 32), ErrorKind::Limit, "threads");
}

/// Counts its jobs, or panics if it has no counter.
struct Spawning(Option<Arc<AtomicUsize>>);

unsafe impl Executor for Spawning {
    fn threads(&self) -> usize {
        3
    }

    fn parallel_for(&self, count: usize, job: &(dyn Fn(usize) + Sync)) {
        self.0.as_ref().unwrap_or_else(|| panic_with("no threads")).fetch_add(count, SeqCst);
        thread::scope(|scope| (0..count).for_each(|index| drop(scope.spawn(move || job(index)))));
    }
}

#[test]
fn the_hosts_executor_gets_the_jobs_and_its_panic_reaches_the_caller() {
    let b = Builder::new();
    let i = b.axis(1 << 18);
    b.output("y", (i + i).compute(&[i]));
    let module = tuner(0).threads(3).tune(&b.finish().unwrap()).unwrap();
    let jobs = Arc::new(AtomicUsize::new(0));
    let outputs = Session::with_executor(Spawning(Some(jobs.clone()))).run(&module, &[]).unwrap();
    assert!(outputs[0].as_slice::<i64>().unwrap().iter().copied().eq((0..1 << 19).step_by(2)));
    assert_eq!(jobs.load(SeqCst), 3);
    assert_eq!(panic_of(|| Session::with_executor(Spawning(None)).run(&module, &[])), "no threads");
}

#[test]
fn one_module_serves_a_range_of_sizes() {
    let program = Onnx::new().range("n", 2..=5).import_bytes(&onnx_model("Neg")).unwrap();
    let module = tuner(0).tune(&program).unwrap();
    assert_eq!(module.dims().map(|dim| dim.sizes).collect::<Vec<_>>(), [2..=5]);
    let x = [View::new(&[3], &[1f32, 2., 3.]).unwrap()];
    let outputs = Session::new().run(module.for_sizes(&[3]).unwrap(), &x).unwrap();
    assert_eq!(outputs[0].as_slice::<f32>().unwrap(), [-1., -2., -3.]);
    assert_fails(module.for_sizes(&[6]), ErrorKind::Invalid, "\"n\" is 6");
    assert_fails(module.for_sizes(&[]), ErrorKind::Invalid, "one for each of [\"n\"]");
}

#[test]
fn a_module_for_a_gpu_is_refused_as_such() {
    let module = tuner(0).target("cuda-sm80").tune(&square()).unwrap();
    let x = View::new(&[N, N], &[0f32; N * N]).unwrap();
    assert!(module.is_cuda());
    assert_fails(Session::new().run(&module, &[x]), ErrorKind::Unsupported, "GPU");
}
