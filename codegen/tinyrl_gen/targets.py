"""The cores that code is generated for. A target is a row of data."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Target:
    name: str
    tool_prefix: str
    flags: tuple[str, ...]
    package: str  # the Debian packages that hold the compiler
    kernel: str | None = None  # the tuned kernels for --optimize speed, in templates/kernels
    emulated_cpu: str | None = None  # Unicorn's name for the core; without one, simavr runs it and counts its cycles
    pipeline_stages: int = 0  # a taken branch refills all but one
    helper_stack: int = 32  # bytes allowed for a libgcc helper or a callback; Arm's deepest, __aeabi_lmul, takes 28
    writes_call_graph: bool = True  # gcc does from version 10
    float_libraries: tuple[str, ...] = ()  # where libgcc has no floating point
    flash: int | None = None  # bytes, where the target is one chip
    ram: int | None = None
    code_scale: float = 1.0  # the size of its code, against the Cortex-M0+
    macros: tuple[str, ...] = ()  # a compiler that builds for it defines one of these
    cc: tuple[str, ...] = ()  # a user's compiler, in place of gcc
    cflags: tuple[str, ...] = ()  # and their flags
    links: bool = True  # the compiler brings its own libgcc
    measures: bool = True  # it accounts for its stack

    @property
    def is_host(self) -> bool:
        return not self.tool_prefix


HOST = Target("host", "", (), "gcc", macros=("__unix__ 1", "__APPLE__ 1"))
CORTEX_M0PLUS = Target(
    "cortex-m0plus",
    "arm-none-eabi-",
    ("-mthumb", "-mcpu=cortex-m0plus"),
    "gcc-arm-none-eabi",
    kernel="thumb",
    emulated_cpu="UC_CPU_ARM_CORTEX_M0",
    pipeline_stages=2,
    macros=("__ARM_ARCH_6M__ 1",),
)
CORTEX_M4 = Target(
    "cortex-m4",
    "arm-none-eabi-",
    ("-mthumb", "-mcpu=cortex-m4", "-mfloat-abi=soft"),
    "gcc-arm-none-eabi",
    kernel="simd32",
    emulated_cpu="UC_CPU_ARM_CORTEX_M4",
    pipeline_stages=3,
    macros=("__ARM_ARCH_7EM__ 1", "__ARM_ARCH_7M__ 1"),
)
RV32IMC = Target(
    "rv32imc",
    "riscv64-unknown-elf-",
    ("-march=rv32imc", "-mabi=ilp32", "-msmall-data-limit=0"),
    "gcc-riscv64-unknown-elf",
    emulated_cpu="UC_CPU_RISCV32_SIFIVE_E31",
    pipeline_stages=4,
    macros=("__riscv_xlen 32",),
    code_scale=1.1,
)
AVR = Target(
    "avr",
    "avr-",
    ("-mmcu=atmega328p",),
    "gcc-avr avr-libc",
    helper_stack=16,
    writes_call_graph=False,
    float_libraries=("-lm",),
    flash=32_768,
    ram=2048,
    macros=("__AVR_ARCH__ 5",),
    code_scale=2.6,
)
TARGETS = {target.name: target for target in (HOST, CORTEX_M0PLUS, CORTEX_M4, RV32IMC, AVR)}
ALWAYS_CHECKED = (HOST, CORTEX_M0PLUS, CORTEX_M4)


def checked_target(name: str) -> str:
    if name not in TARGETS:
        raise ValueError(f"the targets are {', '.join(TARGETS)}")
    return name
