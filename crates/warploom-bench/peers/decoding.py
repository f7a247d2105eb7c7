"""The tokens a second of `warploom-llm` beside transformers, for one sequence.

    python3 decoding.py warploom-llm cuda           Llama 3 8B's sizes, with random weights
    python3 decoding.py warploom-llm cpu [MODEL]    that model, or else SmolLM2-135M's sizes with random weights

A prompt of 128 tokens is followed by 128 steps. On a card, transformers has a static cache and CUDA graphs from
`torch.compile`. `crates/warploom-llm/tests` checks the logits.
"""

import json
import subprocess
import sys
import tempfile
import time
from typing import Any

import torch
from transformers import AutoConfig, AutoModelForCausalLM, CompileConfig, LlamaConfig

PROMPT, STEPS = list(range(1, 129)), 128
NAMES = ["vocab_size", "hidden_size", "intermediate_size", "num_hidden_layers", "num_attention_heads"]
LARGE = dict(zip(NAMES, [128256, 4096, 14336, 32, 32], strict=True)) | {"num_key_value_heads": 8}
SMALL = dict(zip(NAMES, [49152, 576, 1536, 30, 9], strict=True)) | {"num_key_value_heads": 3}


def ours(model: list[str], device: str, weights: str) -> float:
    command = [sys.argv[1], *model, f"--on={device}", f"--weights={weights}", f"--tokens={STEPS + 1}", "--json"]
    printed = subprocess.run([*command, "--ids", ",".join(map(str, PROMPT))], capture_output=True, check=True).stdout
    return float(json.loads(printed)["tokens_per_second"])


def theirs(config: Any, device: str, dtype: torch.dtype) -> float:
    with torch.device(device):
        model, prompt = AutoModelForCausalLM.from_config(config, dtype=dtype).eval(), torch.tensor([PROMPT])
    compiled = {"cache_implementation": "static", "compile_config": CompileConfig(mode="reduce-overhead")}

    def seconds(tokens: int) -> float:
        start = time.perf_counter()
        options = {"max_new_tokens": tokens, "min_new_tokens": tokens, "do_sample": False, "pad_token_id": 0}
        model.generate(prompt, **options, **(compiled if device == "cuda" else {})).cpu()
        return time.perf_counter() - start

    # The first run compiles. The difference of the others leaves out the prompt.
    whole = min(seconds(STEPS + 1) for _ in range(3))
    return STEPS / (whole - min(seconds(1) for _ in range(3)))


def main() -> None:
    device = sys.argv[2]
    with tempfile.TemporaryDirectory() as folder:
        if sys.argv[3:]:
            config, model = AutoConfig.from_pretrained(sys.argv[3]), ["--model", sys.argv[3]]
        else:
            config = LlamaConfig(**(LARGE if device == "cuda" else SMALL), tie_word_embeddings=device == "cpu")
            config.save_pretrained(folder)
            model = ["--model", folder, "--random-weights"]
        bf16, int4 = ours(model, device, "bf16"), ours(model, device, "int4")
    print(f"warploom: {bf16:.1f} in bf16, and {int4:.1f} in int4, which is {int4 / bf16:.2f} times that", flush=True)
    print(torch.cuda.get_device_name() if device == "cuda" else f"{torch.get_num_threads()} threads")
    for dtype in [torch.bfloat16] if device == "cuda" else [torch.bfloat16, torch.float32]:
        speed = theirs(config, device, dtype)
        print(f"transformers: {speed:.1f} in {dtype}; warploom's bf16 is {bf16 / speed:.2f} times that")


if __name__ == "__main__":
    main()
