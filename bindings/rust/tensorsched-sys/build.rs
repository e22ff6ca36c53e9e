//! Asks pkg-config how to link the C library.

use std::{env, process::Command};

fn has_feature(name: &str) -> bool {
    env::var_os(format!("CARGO_FEATURE_{name}")).is_some()
}

fn query(package: &str) -> Result<String, String> {
    let output = Command::new(env::var_os("PKG_CONFIG").unwrap_or_else(|| "pkg-config".into()))
        // rustc looks for a static library only where it is told to.
        .envs(has_feature("STATIC").then_some(("PKG_CONFIG_ALLOW_SYSTEM_LIBS", "1")))
        .args(has_feature("STATIC").then_some("--static"))
        .args(["--libs", &format!("{package} >= {}", env!("CARGO_PKG_VERSION"))])
        .output()
        .map_err(|error| format!("cannot run pkg-config: {error}"))?;
    if !output.status.success() {
        return Err(String::from_utf8_lossy(&output.stderr).into());
    }
    // It puts a backslash before a space in a path, and before each byte beyond ASCII.
    let mut bytes = output.stdout.into_iter();
    let mut lines = Vec::new();
    while let Some(byte) = bytes.next() {
        lines.extend(match byte {
            b'\\' => bytes.next(),
            b' ' => Some(b'\n'),
            other => Some(other),
        });
    }
    String::from_utf8(lines).map_err(|_| "its path is not UTF-8".into())
}

fn main() {
    for variable in ["", "_PATH", "_LIBDIR", "_SYSROOT_DIR"] {
        println!("cargo:rerun-if-env-changed=PKG_CONFIG{variable}");
    }
    let package = if has_feature("TUNER") { "tensorsched" } else { "tensorsched-runtime" };
    let flags = query(package).unwrap_or_else(|cause| {
        eprintln!("Cannot find {package}; install it, or set PKG_CONFIG_PATH.\n{cause}");
        std::process::exit(1)
    });
    for flag in flags.lines() {
        if let Some(directory) = flag.strip_prefix("-L") {
            println!("cargo:rustc-link-search=native={directory}");
        } else if let Some(library) = flag.strip_prefix("-l") {
            let kind = if library == package && has_feature("STATIC") { "static" } else { "dylib" };
            println!("cargo:rustc-link-lib={kind}={library}");
        }
    }
}
