"""Rewrites a Transformers Whisper checkpoint in CTranslate2's format, without torch."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from ctranslate2.specs import WhisperSpec
from safetensors.numpy import load_file
from tokenizers import Tokenizer

TIMESTAMP_STEP_S = 0.02


def convert(source: Callable[[str], Path], target: Path) -> None:
    """`source` gives the path of a file of the checkpoint by its name."""
    config = json.loads(source("config.json").read_bytes())
    generation = json.loads(source("generation_config.json").read_bytes())
    spec = WhisperSpec(
        config["encoder_layers"],
        config["encoder_attention_heads"],
        config["decoder_layers"],
        config["decoder_attention_heads"],
    )
    _fill(spec, load_file(source("model.safetensors")))

    ids = Tokenizer.from_file(str(source("tokenizer.json"))).get_vocab()
    vocabulary = sorted(ids, key=ids.__getitem__)
    # Older tokenizer files leave the timestamp tokens out.
    vocabulary += [f"<|{i * TIMESTAMP_STEP_S:.2f}|>" for i in range(config["vocab_size"] - len(vocabulary))]
    spec.register_vocabulary(vocabulary)
    spec.register_file(str(source("tokenizer.json")), "tokenizer.json")
    spec.config.suppress_ids = generation.get("suppress_tokens", [])
    spec.config.suppress_ids_begin = generation.get("begin_suppress_tokens", [])
    spec.config.lang_ids = sorted(generation.get("lang_to_id", {}).values())
    spec.config.alignment_heads = generation.get("alignment_heads", [])
    spec.validate()
    spec.optimize(quantization="float16")
    spec.save(str(target))
    (target / "preprocessor_config.json").write_text(json.dumps({"feature_size": config["num_mel_bins"]}))


def _fill(spec: Any, tensors: dict[str, Any]) -> None:
    def weight(name: str) -> Any:
        return tensors[f"model.{name}.weight"]

    def linear(layer: Any, *names: str) -> None:
        # CTranslate2 fuses neighbouring projections. Whisper's key projection has no bias.
        layer.weight = np.concatenate([weight(name) for name in names])
        layer.bias = np.concatenate(
            [tensors.get(f"model.{name}.bias", np.zeros(len(weight(name)), "float32")) for name in names]
        )

    def norm(layer: Any, name: str) -> None:
        layer.gamma, layer.beta = weight(name), tensors[f"model.{name}.bias"]

    linear(spec.encoder.conv1, "encoder.conv1")
    linear(spec.encoder.conv2, "encoder.conv2")
    spec.decoder.embeddings.weight = spec.decoder.projection.weight = weight("decoder.embed_tokens")
    for side, half in (("encoder", spec.encoder), ("decoder", spec.decoder)):
        half.position_encodings.encodings = weight(f"{side}.embed_positions")
        norm(half.layer_norm, f"{side}.layer_norm")
        for index, layer in enumerate(half.layer):
            at = f"{side}.layers.{index}"
            linear(layer.self_attention.linear[0], *(f"{at}.self_attn.{part}_proj" for part in "qkv"))
            linear(layer.self_attention.linear[1], f"{at}.self_attn.out_proj")
            norm(layer.self_attention.layer_norm, f"{at}.self_attn_layer_norm")
            linear(layer.ffn.linear_0, f"{at}.fc1")
            linear(layer.ffn.linear_1, f"{at}.fc2")
            norm(layer.ffn.layer_norm, f"{at}.final_layer_norm")
            if side == "decoder":
                linear(layer.attention.linear[0], f"{at}.encoder_attn.q_proj")
                linear(layer.attention.linear[1], f"{at}.encoder_attn.k_proj", f"{at}.encoder_attn.v_proj")
                linear(layer.attention.linear[2], f"{at}.encoder_attn.out_proj")
                norm(layer.attention.layer_norm, f"{at}.encoder_attn_layer_norm")
