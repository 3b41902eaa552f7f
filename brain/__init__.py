"""Text in, text out: the conversation contract, language and the desk."""

import assets  # noqa: F401 (before ONNX Runtime, whose telemetry it turns off)
