"""Compiles pixseed.proto to the descriptor that the package reads. Unlike generated code, that suits any protobuf."""

import shutil
import subprocess
from pathlib import Path

from setuptools import setup
from setuptools.command.build_py import build_py


class BuildWithSchema(build_py):
    def run(self) -> None:
        super().run()
        compiler = shutil.which("protoc") or shutil.which("protoc-c")
        if not compiler:
            raise SystemExit("pixseed needs protoc to be built; on Debian it is in the package protobuf-compiler")
        package = Path("pixseed") if getattr(self, "editable_mode", False) else Path(self.build_lib, "pixseed")
        subprocess.run([compiler, f"--descriptor_set_out={package / 'schema.desc'}", "pixseed.proto"], check=True)


setup(cmdclass={"build_py": BuildWithSchema})
