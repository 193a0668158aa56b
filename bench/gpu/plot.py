"""Draws the figures that gram.py wrote with --json: each way's time over the floor."""

import argparse
import json
from pathlib import Path

import matplotlib.pyplot as plt

PEERS = {
    "cublas": ("gather + cuBLAS", "s"),
    "cublasdx": ("cuBLASDx", "^"),
    "triton": ("Triton", "D"),
}
PANELS = {"full": "full matrices", "packed": "packed", "f16": "f16 output"}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("figures", type=Path)
    parser.add_argument("picture", type=Path)
    options = parser.parse_args()
    run = json.loads(options.figures.read_text())

    figure, panels = plt.subplots(
        1, len(PANELS), figsize=(10, 6), sharey=True, layout="constrained"
    )
    for panel, (group, title) in zip(panels, PANELS.items(), strict=True):
        rows = [row for row in run["rows"] if row["case"].startswith(f"{group}/")]
        names = [" ".join(row["case"].split("/")[1:]) for row in rows]
        for peer, (label, marker) in PEERS.items():
            leads = (row["others_over_gsyrk"].get(peer, float("nan")) for row in rows)
            times = [row["over_floor"] * lead for row, lead in zip(rows, leads, strict=True)]
            panel.plot(times, names, marker, markersize=5, fillstyle="none", label=label)
        panel.plot([row["over_floor"] for row in rows], names, "ko", markersize=4, label="gsyrk")
        panel.axvline(1, color="grey", linewidth=1)
        panel.set(title=title, xscale="log", xlim=(0.9, 10), xlabel="time / floor")
        panel.set_xticks([1, 1.5, 2, 3, 5, 10], ["1", "1.5", "2", "3", "5", "10"])
        panel.minorticks_off()
        panel.grid(axis="y", alpha=0.3)
    panels[0].invert_yaxis()
    figure.legend(*panels[0].get_legend_handles_labels(), loc="lower center", ncol=4)
    figure.get_layout_engine().set(rect=(0, 0.05, 1, 0.95))
    figure.suptitle(f"{run['gpu']}, 32 vectors a batch")
    figure.savefig(options.picture, dpi=90)


if __name__ == "__main__":
    main()
