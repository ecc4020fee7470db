"""onnxruntime, and the providers through which it reaches a GPU."""

from __future__ import annotations

import contextlib
import io
from dataclasses import dataclass, field
from typing import Any

from .errors import MissingPackageError, reason
from .language import tr


@dataclass(frozen=True)
class Provider:
    device: str
    title: str
    name: str
    needs: str = ""
    options: dict[str, str] = field(default_factory=dict)


CPU = Provider("cpu", "CPU", "CPUExecutionProvider")
CUDA = Provider(
    "cuda",
    "CUDA",
    "CUDAExecutionProvider",
    "the NVIDIA driver, CUDA or cuDNN",
    {"cudnn_conv_algo_search": "HEURISTIC", "arena_extend_strategy": "kSameAsRequested", "use_tf32": "0"},
)
ACCELERATORS = (
    CUDA,
    Provider("directml", "DirectML", "DmlExecutionProvider", "DirectX 12"),
    Provider("coreml", "Core ML", "CoreMLExecutionProvider", "Core ML", {"ModelFormat": "MLProgram"}),
)


def runtime() -> Any:
    try:
        import onnxruntime
    except ImportError as error:
        is_absent = isinstance(error, ModuleNotFoundError) and error.name == "onnxruntime"
        cause = tr("is not installed") if is_absent else tr("does not load ({reason})", reason=reason(error))
        raise MissingPackageError(
            tr(
                "onnxruntime {cause}; install its CPU build from the Detect tab, or with pip install onnxruntime.",
                cause=cause,
            )
        ) from error
    onnxruntime.disable_telemetry_events()
    onnxruntime.set_default_logger_severity(4)
    return onnxruntime


def offered_accelerators() -> list[Provider]:
    """What the installed build claims. Only opening a model shows whether it is true."""
    return [provider for provider in ACCELERATORS if provider.name in runtime().get_available_providers()]


def open_model(model: bytes, provider: Provider, threads: int = 0) -> Any:
    onnxruntime = runtime()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 4
    options.enable_mem_pattern = False  # it would reserve a second arena for each block shape
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    options.add_session_config_entry("session.load_model_format", "ONNX")  # the one that has been checked
    if provider is CPU:
        return onnxruntime.InferenceSession(model, options, [CPU.name])
    with contextlib.redirect_stdout(io.StringIO()):  # both print their failures
        if provider is CUDA and hasattr(onnxruntime, "preload_dlls"):
            onnxruntime.preload_dlls()
        session = onnxruntime.InferenceSession(model, options, [(provider.name, provider.options), CPU.name])
    # A GPU build without its libraries offers the provider and then drops it without an error.
    if provider.name not in session.get_providers():
        raise RuntimeError(tr("{needs} did not load", needs=provider.needs))
    session.disable_fallback()
    return session
