use crate::support::*;
use tensorsched::{Builder, Conv, Element, ErrorKind, Expr, Onnx, Program, Type, View};

fn result<T: Element>(b: Builder) -> Vec<T> {
    b.finish().unwrap().interpret(&[]).unwrap()[0].as_slice().unwrap().to_vec()
}

type Formula = for<'b> fn(Expr<'b>, Expr<'b>) -> Expr<'b>;

fn evaluate(element: Type, x: f64, y: f64, formula: Formula) -> f64 {
    let b = Builder::new();
    let number = |value| b.float(Type::F64, value).cast(element);
    b.output("y", formula(number(x), number(y)).cast(Type::F64).compute(&[]));
    result(b)[0]
}

#[test]
fn each_operation_on_floats_is_rusts_own() {
    let x = 2.5f64;
    let cases: [(Formula, f64); 17] = [
        (|x, y| x + y, -1.5),
        (|x, y| x - y, 6.5),
        (|x, y| x * y, -10.),
        (|x, y| x / y, -0.625),
        (|x, y| x.min(y), -4.),
        (|x, y| x.max(y), x),
        (|x, y| -x + y.abs(), 1.5),
        (|x, _| (-x).floor(), -3.),
        (|x, _| x.ceil(), 3.),
        (|x, y| x.round() + (x / y).round(), 1.),
        (|x, _| x.sqrt(), x.sqrt()),
        (|x, _| x.exp(), x.exp()),
        (|x, _| x.ln(), x.ln()),
        (|x, _| x.tanh(), x.tanh()),
        (|x, _| x.erf(), 0.999593047982555),
        (|x, _| x.sin() / x.cos(), x.tan()),
        (|x, _| x.atan(), x.atan()),
    ];
    for (i, (formula, expected)) in cases.into_iter().enumerate() {
        assert!((evaluate(Type::F64, x, -4., formula) - expected).abs() < 1e-12, "case {i}");
    }
}

#[test]
fn each_operation_on_integers_is_rusts_own() {
    for (x, y) in [(-7i32, 3i32), (3, 3), (6, 3)] {
        let cases: [(Formula, i32); 15] = [
            (|x, y| x / y, x / y),
            (|x, y| x.floor_div(y), x.div_euclid(y)),
            (|x, y| x.floor_mod(y), x.rem_euclid(y)),
            (|x, y| x & y, x & y),
            (|x, y| x | y, x | y),
            (|x, y| x ^ y, x ^ y),
            (|x, _| !x, !x),
            (|x, y| x.eq(y), (x == y).into()),
            (|x, y| x.ne(y), (x != y).into()),
            (|x, y| x.lt(y), (x < y).into()),
            (|x, y| x.le(y), (x <= y).into()),
            (|x, y| x.gt(y), (x > y).into()),
            (|x, y| x.ge(y), (x >= y).into()),
            (|x, y| x.lt(y).select(x, y), x.min(y)),
            (|x, _| x.cast(Type::F32).reinterpret(Type::I32), (x as f32).to_bits() as i32),
        ];
        for (i, (formula, expected)) in cases.into_iter().enumerate() {
            assert_eq!(evaluate(Type::I32, x.into(), y.into(), formula), expected.into(), "{i}");
        }
    }
}

#[test]
fn each_reduction_folds_its_axes() {
    let b = Builder::new();
    let r = [b.axis(3)];
    let x = b.constant("x", &[3], &[5i32, 12, 6]).at(&r);
    let all = [x.sum(&r), x.product(&r), x.min_over(&r), x.max_over(&r), x.all(&r), x.any(&r)];
    for (i, folded) in all.into_iter().chain([(x + x).parity(&r)]).enumerate() {
        b.output(&i.to_string(), folded.compute(&[]));
    }
    let outputs = b.finish().unwrap().interpret(&[]).unwrap();
    let got: Vec<i32> = outputs.iter().map(|output| output.as_slice().unwrap()[0]).collect();
    assert_eq!(got, [23, 360, 5, 12, 4, 15, 30]);
}

#[test]
fn a_tuple_folds_to_an_argmax() {
    let b = Builder::new();
    let r = b.axis(4);
    let x = b.constant("x", &[4], &[1f32, 9., 9., 3.]).at(&[r]);
    let identity = [b.float(Type::F32, f64::NEG_INFINITY), b.index(i64::MAX)];
    let [_, place] = b.fold([x, r], identity, &[r], |[x, i], [y, j]| {
        let first = x.gt(y) | x.eq(y) & i.lt(j);
        [first.select(x, y), first.select(i, j)]
    });
    b.output("place", place.compute(&[]));
    assert_eq!(result::<i64>(b), [1]);
}

#[test]
fn a_panic_in_a_combiner_reaches_the_caller_and_spoils_the_program() {
    let b = Builder::new();
    let r = b.axis(4);
    assert_eq!(panic_of(|| b.fold([r], [b.index(0)], &[r], |_, _| panic_with("here"))), "here");
    b.output("y", r.compute(&[r]));
    assert_fails(b.finish(), ErrorKind::Invalid, "ts_reduce_tuple");
}

fn convolve(options: Conv) -> Builder {
    let b = Builder::new();
    // The product with a vector has four dimensions, of which two are spatial.
    let ones = b.constant("x", &[1, 1, 3, 3, 1], &[1f32; 9]).matmul(b.constant("v", &[1], &[1f32]));
    b.output("y", ones.conv(ones, options));
    b
}

#[test]
fn a_convolution_takes_as_many_options_as_it_has_axes() {
    let padded = Conv { pads: &[0, 0, 1, 1], ..Conv::default() };
    assert_eq!(result::<f32>(convolve(padded)), [9., 6., 6., 4.]);
    assert_eq!(result::<f32>(convolve(Conv { strides: &[2, 1], ..padded })), [9., 6.]);
    let short = convolve(Conv { pads: &[1, 1], ..padded });
    assert_fails(short.finish(), ErrorKind::Invalid, "needs 4 pads, and not [1, 1]");
}

#[test]
fn the_first_mistake_is_named_at_the_end() {
    type Mistake = fn(&Builder);
    let cases: [(Mistake, &str); 5] = [
        (|b| _ = b.constant("w", &[2, 3], &[0f32; 5]), "\"w\": the shape [2, 3] does not have 5"),
        (|b| _ = b.input("a\0b", Type::F32, &[]), "contains a NUL"),
        (|b| _ = b.index(1) + b.float(Type::F32, 1.), "i64"),
        (|b| _ = b.index(1) + Builder::new().index(1), "another builder"),
        (|b| b.output("z", Builder::new().input("x", Type::F32, &[])), "another builder"),
    ];
    for (mistake, words) in cases {
        let b = Builder::new();
        mistake(&b);
        b.output("y", b.index(0).compute(&[]));
        assert_fails(b.finish(), ErrorKind::Invalid, words);
    }
}

#[test]
fn a_program_survives_as_bytes() {
    let bytes = square().to_bytes().unwrap();
    let program = Program::from_bytes(&bytes).unwrap();
    assert!(program.to_string().contains("sum") && program.to_string() == square().to_string());
    assert_eq!(program.outputs().map(|y| y.shape).collect::<Vec<_>>(), [[N, N]]);
    assert_fails(Program::from_bytes(&bytes[..20]), ErrorKind::Format, "program");
    assert_fails(program.interpret(&[]), ErrorKind::Invalid, "\"x\" is missing");
}

#[test]
fn a_model_is_imported_from_a_file_or_refused_with_the_cause() {
    let (path, sized) = (scratch("neg.onnx"), Onnx::new().dim("n", 2));
    assert_fails(sized.import(&path), ErrorKind::Io, "neg.onnx");
    std::fs::write(&path, onnx_model("Neg")).unwrap();
    let x = View::new(&[2], &[1f32, -2.]).unwrap();
    let outputs = sized.import(&path).unwrap().interpret(&[x]).unwrap();
    assert_eq!(outputs[0].as_slice::<f32>().unwrap(), [-1., 2.]);
    assert_fails(Onnx::new().import(&path), ErrorKind::Invalid, "\"n\"");
    assert_fails(sized.import_bytes(&onnx_model("Nope")), ErrorKind::Unsupported, "Nope");
}
