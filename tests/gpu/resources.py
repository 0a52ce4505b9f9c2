"""Prints what each kernel takes of a GPU, and fails on spills or a stack frame: resources.py BUILD"""

import json
import re
import shlex
import subprocess
import sys
from pathlib import Path

STAGES = ["unpack", "cluster", "hit", "index", "seed", "fit", "vertex", "publish"]
ARCHITECTURES = [75, 90]
REPORT = re.compile(r"StageE?(\d)E.*? for 'sm_(\d+)'.*?(\d+) bytes stack frame, (\d+) bytes spill stores"
                    r".*?Used (\d+) registers", re.S)


def main() -> int:
    commands = json.loads((Path(sys.argv[1]) / "compile_commands.json").read_text())
    (entry,) = (entry for entry in commands if entry["file"].endswith("device.cu"))
    command = [word for word in shlex.split(entry["command"]) if not word.startswith("--generate-code")]
    command[command.index("-o") + 1] = "resources.o"
    command += [f"--generate-code=arch=compute_{number},code=sm_{number}" for number in ARCHITECTURES]
    report = subprocess.run(command + ["-Xptxas", "-v"], cwd=entry["directory"], check=True, capture_output=True,
                            text=True).stderr
    kernels = sorted(REPORT.findall(report))
    for stage, architecture, stack, spills, registers in kernels:
        print(f"{STAGES[int(stage)]:8} sm_{architecture}: {registers:>3} registers, {stack} bytes of stack, "
              f"{spills} spilled")
    whole = len(kernels) == len(STAGES) * len(ARCHITECTURES)
    return 0 if whole and all(kernel[2:4] == ("0", "0") for kernel in kernels) else 1


if __name__ == "__main__":
    sys.exit(main())
