"""The command beside transformers. `WARPLOOM_LLM` is the path of its binary."""

import json
import os
import shutil
import subprocess

import pytest
import torch
import transformers
from safetensors.torch import load_file
from transformers import AutoConfig, AutoModelForCausalLM, AutoTokenizer

SMALL = "HuggingFaceTB/SmolLM2-135M-Instruct"
NEEDS_A_CARD = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no card")
LLAMA3 = {"factor": 8.0, "low_freq_factor": 1.0, "high_freq_factor": 4.0, "original_max_position_embeddings": 64}
VARIANTS = {
    "llama3": ("llama", {"rope_parameters": {"rope_type": "llama3", "rope_theta": 5e5, **LLAMA3}}),
    "biases": ("llama", {"attention_bias": True, "mlp_bias": True, "tie_word_embeddings": True, "head_dim": 48}),
    "linear": ("llama", {"rope_parameters": {"rope_type": "linear", "rope_theta": 1e4, "factor": 4.0}}),
    "mistral": ("mistral", {"sliding_window": 40}),
    "qwen2": ("qwen2", {}),
}
transformers.logging.disable_progress_bar()


def run(*arguments, **environment):
    command = [os.environ["WARPLOOM_LLM"], *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, check=False, env=os.environ | environment)


def answer(*arguments):
    finished = run(*arguments, "--json")
    assert finished.returncode == 0, finished.stderr
    return json.loads(finished.stdout)


def save_random(folder, model_type="llama", dtype=torch.bfloat16, shard="1GB", **options):
    torch.manual_seed(0)
    sizes = {"hidden_size": 256, "intermediate_size": 520, "num_hidden_layers": 3, "vocab_size": 1001}
    heads = {"num_attention_heads": 4, "num_key_value_heads": 2, "max_position_embeddings": 1024}
    model = AutoModelForCausalLM.from_config(AutoConfig.for_model(model_type, **sizes, **heads, **options))
    for name, parameter in model.named_parameters():
        # Weights this large make attention sharp, so that a wrong position shows.
        parameter.data = (torch.randn_like(parameter) * 0.08 + ("norm" in name)).bfloat16().to(dtype)
    model.save_pretrained(folder, max_shard_size=shard)
    return folder


def errors(model, folder, *arguments, device="cpu"):
    """The root mean square errors of our logits and of transformers' in bf16, beside its own in f32."""
    given = answer("--model", model, "--logits", folder / "logits.safetensors", "--on", device, *arguments)
    ours = load_file(folder / "logits.safetensors")["logits"]
    assert ours.argmax(-1).tolist() == given["tokens"]
    tokens = torch.tensor([given["prompt_tokens"] + given["tokens"][:-1]], device=device)
    with torch.no_grad():
        exact, theirs = (
            AutoModelForCausalLM.from_pretrained(model, dtype=dtype).to(device)(tokens).logits[0, -len(ours) :].cpu()
            for dtype in (torch.float32, torch.bfloat16)
        )
    found = [(logits - exact).square().mean().sqrt().item() for logits in (ours, theirs)]
    print(f"errors: ours {found[0]:.4f}, transformers' {found[1]:.4f}, of logits of {exact.std():.2f}")
    return found


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=NEEDS_A_CARD)])
@pytest.mark.parametrize("variant", VARIANTS)
def test_random_models_are_as_close_as_transformers_in_bf16(tmp_path, variant, device):
    model_type, options = VARIANTS[variant]
    dtype, shard = (torch.float32, "2MB") if variant == "linear" else (torch.bfloat16, "1GB")
    model = save_random(tmp_path / "model", model_type, dtype, shard, **options)
    # The first prompt takes two passes.
    ids = ",".join(map(str, torch.randint(1001, [530 if variant == "llama3" else 70]).tolist()))
    ours, theirs = errors(model, tmp_path, "--ids", ids, "--tokens", 24, device=device)
    assert ours <= theirs


@NEEDS_A_CARD
def test_int4_is_the_same_on_a_card_as_on_a_cpu(tmp_path):
    model, logits = save_random(tmp_path), []
    for device in ["cpu", "cuda"]:
        answer(
            "--model", model, "--ids=5,6,7", "--tokens=1", "--weights=int4", "--on", device, "--logits", model / device
        )
        logits.append(load_file(model / device)["logits"].float())
    assert (logits[0] - logits[1]).norm() < 0.03 * logits[0].norm()


def test_the_small_model_is_as_close_as_transformers_in_bf16(tmp_path):
    ours, theirs = errors(SMALL, tmp_path, "--prompt", "Write a long story about a dog.", "--tokens", 32)
    assert ours <= theirs


def test_the_small_model_uses_its_chat_template():
    prompt = '- Say "héllo" {{ 1 + 1 }} 🙂\n'
    tokenizer, chat = AutoTokenizer.from_pretrained(SMALL), [{"role": "user", "content": prompt}]
    given = answer("--model", SMALL, "--prompt", prompt, "--tokens", 6)
    assert given["prompt_tokens"] == tokenizer.apply_chat_template(chat, add_generation_prompt=True)["input_ids"]
    assert given["text"] == tokenizer.decode(given["tokens"], skip_special_tokens=True)


@pytest.mark.parametrize("weights", ["bf16", "int4"])
def test_the_small_model_answers(weights):
    for prompt, word in [("What is the capital of France?", "Paris"), ("Who wrote Romeo and Juliet?", "Shakespeare")]:
        finished = run("--model", SMALL, "--prompt", prompt, "--tokens", 16, "--weights", weights)
        assert word in finished.stdout, finished


def test_a_download_shows_its_progress(tmp_path):
    finished = run("--model", SMALL, "--prompt=Hi", "--tokens=1", "--random-weights", HF_HUB_CACHE=str(tmp_path))
    assert finished.returncode == 0 and "tokenizer.json: 100%" in finished.stderr


def edit_config(**changes):
    def edit(folder):
        (folder / "config.json").write_text(json.dumps(json.loads((folder / "config.json").read_text()) | changes))

    return edit


@pytest.fixture(scope="module")
def sound_model(tmp_path_factory):
    return save_random(tmp_path_factory.mktemp("model"))


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (edit_config(model_type="gpt2"), "its architecture is `gpt2`, and this has llama, mistral, qwen2"),
        (edit_config(rope_parameters={"rope_type": "yarn"}), "scaled by `yarn`"),
        (edit_config(rope_parameters={"rope_type": "linear"}), "its RoPE lacks a parameter"),
        (edit_config(num_attention_heads=0), "one of its sizes is 0"),
        (edit_config(intermediate_size=512), "is [520, 256], but config.json makes it [512, 256]"),
        (edit_config(num_hidden_layers=4), "the weights have no `model.layers.3."),
        (edit_config(vocab_size=3), "the prompt has token 3, but the model has only 3"),
        (edit_config(max_position_embeddings=4), "3 tokens of prompt and 2 of answer are over the model's 4"),
        (lambda folder: os.truncate(folder / "model.safetensors", 100_000), "model.safetensors: it is truncated"),
        (lambda folder: os.truncate(folder / "model.safetensors", 0), "model.safetensors: it is truncated"),
        (lambda folder: os.truncate(folder / "config.json", 50), "config.json: EOF while parsing"),
        (lambda folder: os.remove(folder / "model.safetensors"), "has no model.safetensors"),
        (shutil.rmtree, "is neither a folder nor a name on the hub"),
    ],
)
def test_a_bad_model_is_refused_with_the_cause(sound_model, tmp_path, spoil, cause):
    spoil(shutil.copytree(sound_model, tmp_path / "model"))
    finished = run("--model", tmp_path / "model", "--ids=1,2,3", "--tokens=2")
    assert (finished.returncode, finished.stdout) == (1, "") and cause in finished.stderr, finished.stderr


def test_random_weights_need_only_a_configuration_however_it_was_saved(sound_model, tmp_path):
    (tmp_path / "config.json").write_text((sound_model / "config.json").read_text(), "utf-8-sig", newline="\r\n")
    given = answer("--model", tmp_path, "--random-weights", "--ids=1", "--tokens=5")
    assert len(given["tokens"]) == 5 and given["tokens_per_second"] > 0
