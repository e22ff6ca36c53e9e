//! Runs a module from `tensorsched tune` on zeros. It needs only the runtime library:
//!
//!     cargo run --example deploy --no-default-features --features static model.tsm

use tensorsched::{Module, Session, Tensor};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let path = std::env::args_os().nth(1).ok_or("give a module")?;
    // Safety: whoever runs this trusts the module, as they do the program.
    let module = unsafe { Module::load(path) }?;
    let zeros = module.inputs().map(|input| Tensor::zeros(input.element, input.shape));
    let zeros = zeros.collect::<Result<Vec<_>, _>>()?;

    let inputs: Vec<_> = zeros.iter().map(Tensor::view).collect();
    let outputs = Session::with_threads(module.threads())?.run(&module, &inputs)?;
    for (info, output) in module.outputs().zip(&outputs) {
        println!("{} starts with {:?}", info.name, output.as_slice::<f32>()?.first());
    }
    Ok(())
}
