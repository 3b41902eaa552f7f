"""Audio to turns and back."""

import assets  # noqa: F401 (before ONNX Runtime, whose telemetry it turns off)
