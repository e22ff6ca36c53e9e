"""An installed copy of the build, for tests that use it as a user would."""

import os
import shlex
from dataclasses import dataclass
from pathlib import Path

from test.project.support import run


@dataclass(frozen=True)
class Installation:
    root: Path

    @staticmethod
    def make(build: Path, directory: Path) -> "Installation":
        """It lies neither at its prefix, nor where it was installed."""
        run("meson", "install", "-C", build, "--no-rebuild", "--destdir", directory / "staged")
        (bin_directory,) = (directory / "staged").rglob("bin")
        return Installation(bin_directory.parent.rename(directory / "moved prefix"))

    def find(self, pattern: str) -> Path:
        (path,) = self.root.rglob(pattern)
        return path

    def environment(self) -> dict[str, str]:
        return {
            "PATH": f"{self.root}/bin:{os.environ['PATH']}",
            "PKG_CONFIG_LIBDIR": str(self.find("pkgconfig")),
            "LD_LIBRARY_PATH": str(self.find("libtensorsched.so").parent),
        }

    def compile(self, source: Path, package: str, program: Path, *, static: bool) -> None:
        query = ["pkg-config", "--cflags", "--libs", *(["--static"] if static else []), package]
        flags = shlex.split(run(*query, env=self.environment()))
        if static:
            flags[flags.index(f"-l{package}")] = f"-l:lib{package}.a"
        run("cc", "-O2", "-Wall", "-Werror", source, "-o", program, *flags, "-lm")
        assert (f"lib{package}.so" in run("objdump", "-p", program)) != static
