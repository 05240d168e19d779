"""Long-term memory for a chat assistant. The names here are the library's stable interface."""

import os

import lazy_loader

# These libraries report to their makers unless told not to. They read the variables as they are imported, which
# no module of this package can do before this one has run, and child processes inherit them.
os.environ.update(
    ORT_DISABLE_TELEMETRY="1",  # onnxruntime sends usage events to Microsoft
    HF_HUB_DISABLE_TELEMETRY="1",  # huggingface_hub, hf_xet and transformers describe the machine and the downloads
    DISABLE_SAFETENSORS_CONVERSION="1",  # transformers asks an online service to convert a model in an old format
)

# __init__.pyi lists the names. They load on first use, so that a light part of the package can be imported alone.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
