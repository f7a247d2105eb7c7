"""Fits the weights of the GEMM planner's cost model to sweeps from ready_gemm.py, and prints them as Rust.

    python3 fit_planner.py src/kernel/gemm/gpu/cost.rs sweep.jsonl ...

It starts from the weights in that file. What matters is the order of one shape's plans, and most of all that of its
fastest, so the errors are taken about each shape's mean and weighted towards those.
"""

import json
import re
import sys
from pathlib import Path
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import least_squares

Floats: TypeAlias = NDArray[np.float64]
KINDS = {"bf16": "Plain", "f16": "Plain", "e4m3": "Fp8", "int4": "Int4"}
NORM = 4


def numbers(text: str) -> list[float]:
    return [float(word) for word in text.split(",") if word.strip()]


def main() -> None:
    source = Path(sys.argv[1]).read_text()
    rows = re.findall(r'\((None|Some\(Kind::\w+\)), "(\w*)", \[(.*?)\]\)', source)
    variants = [(kind, name) for kind, name, _ in rows]
    shared = numbers(re.findall(r"SHARED: \[f32; \d+\] =\s*\[(.*?)\]", source, re.DOTALL)[0])
    start = np.log([weight for *_, own in rows for weight in numbers(own)] + shared)

    shapes = [json.loads(line) for path in sys.argv[2:] for line in Path(path).read_text().splitlines()]
    plans = [(index, plan, time) for index, shape in enumerate(shapes) for plan, time in shape["plans"]]
    owner, times = np.array([plan[0] for plan in plans]), np.array([1e3 * plan[2] for plan in plans])
    parsed = [dict(re.findall(r'(\w+): "?([\w.+-]+)', plan)) for _, plan, _ in plans]
    demands = {name: np.array([float(plan[name]) for plan in parsed]) for name in list(parsed[0])[9:]}
    kinds = [f"Some(Kind::{KINDS[shapes[index]['shape']['types']]})" for index in owner]
    names = [plan["variant"] for plan in parsed]
    which = [
        variants.index(("None" if name == "tiny" else kind, name)) for kind, name in zip(kinds, names, strict=True)
    ]

    def estimate(logarithms: Floats) -> Floats:
        """The formula of `estimated` in cost.rs."""
        weights, d = np.exp(logarithms), demands
        launch, wave, step, work, row = weights[: -len(shared)].reshape(-1, 5)[which].T
        into_sm, from_l2, from_memory, mean, last, staged, cluster, exchange, reduction, partial, lap, crowded = (
            weights[-len(shared) :]
        )
        overlapping = [step * d["steps"], lap * d["cold_laps"], work * d["shared_steps"] + row * d["row_steps"]]
        overlapping += [row * mean * d["mean_row_steps"]]
        overlapping += [
            into_sm * d["bytes_into_sm"],
            from_l2 * d["bytes_from_l2"],
            from_memory * d["bytes_from_memory"],
        ]
        total = launch + cluster * d["clusters"] + wave * d["waves"] + np.linalg.norm(overlapping, NORM, axis=0)
        total += crowded * d["crowding"] + last * d["last_rows"] + staged * d["staged_rows"] + exchange * d["exchanges"]
        return np.asarray(total + reduction * d["reductions"] + partial * d["partial_bytes"])

    best = np.array([times[owner == index].min() for index in range(len(shapes))])
    importance = (best[owner] / times) ** 2

    def residuals(logarithms: Floats) -> Floats:
        errors = np.log(estimate(logarithms) / times)
        means = np.bincount(owner, errors * importance) / np.bincount(owner, importance)
        return np.concatenate([importance * (errors - 0.8 * means[owner]), 0.02 * (logarithms - start)])

    fitted = least_squares(residuals, start, loss="soft_l1", f_scale=0.05).x
    estimates = estimate(fitted)
    losses = [best[index] / times[owner == index][estimates[owner == index].argmin()] for index in range(len(shapes))]
    print(
        f"// The chosen plans have {np.exp(np.log(losses).mean()):.3f} of the best one's speed, at worst {min(losses):.3f}."
    )
    texts = [repr(float(f"{weight:.3g}")) for weight in np.exp(fitted)]
    for index, (kind, name) in enumerate(variants):
        print(f'    ({kind}, "{name}", [{", ".join(texts[5 * index : 5 * index + 5])}]),')
    print(f"[{', '.join(texts[-len(shared) :])}]")


if __name__ == "__main__":
    main()
