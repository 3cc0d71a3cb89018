"""The cores that code is generated for. A target is a row of data."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Target:
    name: str
    tool_prefix: str
    flags: tuple[str, ...]
    package: str  # the Debian package that holds the compiler
    dot_kernel: str | None = None  # the tuned kernel for --optimize speed, in templates/kernels
    emulated_cpu: str | None = None  # Unicorn's name for the core
    pipeline_stages: int = 0  # a taken branch refills all but one


HOST = Target("host", "", (), "gcc")
CORTEX_M0PLUS = Target(
    "cortex-m0plus",
    "arm-none-eabi-",
    ("-mthumb", "-mcpu=cortex-m0plus"),
    "gcc-arm-none-eabi",
    emulated_cpu="UC_CPU_ARM_CORTEX_M0",
    pipeline_stages=2,
)
CORTEX_M4 = Target(
    "cortex-m4",
    "arm-none-eabi-",
    ("-mthumb", "-mcpu=cortex-m4", "-mfloat-abi=soft"),
    "gcc-arm-none-eabi",
    dot_kernel="dot_smlad",
    emulated_cpu="UC_CPU_ARM_CORTEX_M4",
    pipeline_stages=3,
)
TARGETS = {target.name: target for target in (HOST, CORTEX_M0PLUS, CORTEX_M4)}


def checked_target(name: str) -> str:
    if name not in TARGETS:
        raise ValueError(f"the targets are {', '.join(TARGETS)}")
    return name
