"""Runs the fuzzers, each for some minutes of processor time. docs/limits.md describes it."""

import argparse
import hashlib
import importlib.util
import os
import re
import signal
import subprocess
import sys
import time
from pathlib import Path

HERE = Path(__file__).parent
sys.path.append(str(HERE.parent / "python"))  # For the operators' records.

import seeds  # noqa: E402

PARSERS = "symbol onnx params npz safetensors recordio csv libsvm image_list image".split()
OPTIONS = [
    "-max_len=4096",
    "-len_control=0",
    "-malloc_limit_mb=1024",
    "-rss_limit_mb=4096",
    "-timeout=1200",  # The harnesses have their own, in processor time.
    "-report_slow_units=1200",
    "-print_funcs=0",
    "-print_final_stats=1",
]
# With so many edges, libFuzzer's accounts would take most of the time. And changes that pile up
# seldom get past the first check.
STRUCTURED = ["-entropic=0", "-use_counters=0", "-mutate_depth=2"]
ATHERIS_HOOKS = "mutator", "crossover"
ENVIRONMENT = {
    "ASAN_OPTIONS": "malloc_context_size=0:quarantine_size_mb=32:detect_stack_use_after_return=0:"
    + os.environ.get("ASAN_OPTIONS", ""),
    "UBSAN_OPTIONS": "print_stacktrace=1",
}


def sow(name, folder):
    """Writes the seeds, and returns libFuzzer's arguments for them and for the corpus."""
    corpus, planted = folder / name, folder / "seeds" / name
    corpus.mkdir(parents=True, exist_ok=True)
    planted.mkdir(parents=True, exist_ok=True)
    for seed in getattr(seeds, name)():
        (planted / hashlib.sha1(seed).hexdigest()).write_bytes(seed)
    arguments = [corpus, planted, *HERE.glob(f"findings/{name}")]
    if list_words := getattr(seeds, f"{name}_words", None):
        escaped = ("".join(f"\\x{byte:02x}" for byte in word.encode()) for word in list_words())
        planted.with_suffix(".dict").write_text("".join(f'"{word}"\n' for word in escaped))
        arguments.append(f"-dict={planted.with_suffix('.dict')}")
    return arguments


def program(name, build):
    if name == "onnx":
        return [sys.executable, HERE / "onnx_fuzzer.py"]
    return [build / "fuzz" / ("symbol_fuzzer" if name == "symbol" else "files_fuzzer")]


def environment_for(name, folder):
    """GCC's sanitizer has idle hooks for coverage, so libFuzzer's must be loaded ahead of it."""
    preload = os.environ.get("LD_PRELOAD", "")
    if name != "onnx" or "libasan" not in preload:
        return ENVIRONMENT
    hooks = [importlib.util.find_spec(f"atheris.custom_{part}").origin for part in ATHERIS_HOOKS]
    archive = Path(hooks[0]).parents[1] / "libclang_rt.fuzzer_no_main.a"
    library = folder.resolve() / "libfuzzer.so"
    whole = "-Wl,--whole-archive", archive, "-Wl,--no-whole-archive"
    subprocess.run(["c++", "-shared", "-o", library, *whole], check=True)
    return ENVIRONMENT | {
        "LD_PRELOAD": " ".join([str(library), *hooks, preload]),
        "ASAN_OPTIONS": f"verify_asan_link_order=0:{ENVIRONMENT['ASAN_OPTIONS']}",
    }


def processor_seconds(pid):
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def run_for(seconds, command, log, **environment):
    """Returns the exit status and the processor time."""
    used = 0
    with subprocess.Popen(command, stdout=log, stderr=log, env=os.environ | environment) as child:
        while child.poll() is None:
            if (used := processor_seconds(child.pid)) >= seconds:
                child.send_signal(signal.SIGUSR1)  # libFuzzer then ends in good order.
                break
            time.sleep(0.5)
    return child.returncode, used


def fuzz(name, options):
    """Prints a line of the table, and returns whether the run was guided and found nothing."""
    path = options.corpus / f"{name}.log"
    command = [
        *program(name, options.build),
        *OPTIONS,
        *(STRUCTURED if name in ("symbol", "onnx") else []),
        f"-artifact_prefix={options.corpus / name}-",
        *sow(name, options.corpus),
    ]
    with path.open("w") as log:
        environment = environment_for(name, options.corpus)
        status, used = run_for(60 * options.minutes, command, log, PARSER=name, **environment)
    text = path.read_text(errors="replace")
    runs, edges = (
        (["0"] + re.findall(each, text))[-1] for each in (r"executed_units: (\d+)", r" cov: (\d+)")
    )
    outcome = f"FINDING: see {path}" if status else "clean" if int(edges) else "NO COVERAGE"
    print(f"{name:12} {used / 60:7.1f} {int(runs):12,} {int(edges):7,}  {outcome}", flush=True)
    return outcome == "clean"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parsers", nargs="*", help=f"by default all: {' '.join(PARSERS)}")
    parser.add_argument("--minutes", type=float, default=15, help="for each parser")
    parser.add_argument("--build", type=Path, default=Path("build"))
    parser.add_argument("--corpus", type=Path, help="kept from run to run; BUILD/fuzz/corpus")
    options = parser.parse_args()
    if unknown := set(options.parsers) - set(PARSERS):
        parser.error(f"there is no parser {min(unknown)}")
    options.corpus = options.corpus or options.build / "fuzz" / "corpus"
    print(f"{'parser':12} {'minutes':>7} {'executions':>12} {'edges':>7}", flush=True)
    outcomes = [fuzz(name, options) for name in options.parsers or PARSERS]
    sys.exit(not all(outcomes))


if __name__ == "__main__":
    main()
