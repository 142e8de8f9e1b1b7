"""Plots z − 2d against p, which grows as its square root. It needs matplotlib, and writes excess_contacts.png."""

import grainpack
import matplotlib.pyplot as plt
import numpy as np

pressures = np.geomspace(1e-4, 1e-2, 5)
seeds = range(1, 5)
packings = [[grainpack.pack(512, dim=3, stiffness=1, virial_pressure=p, seed=s) for s in seeds] for p in pressures]
excess = np.array([[packing.summary.z_backbone - 2 * packing.dim for packing in row] for row in packings])
slope = np.polyfit(np.log(pressures), np.log(excess.mean(axis=1)), 1)[0]

errors = excess.std(axis=1, ddof=1) / np.sqrt(len(seeds))
plt.errorbar(pressures, excess.mean(axis=1), errors, fmt="o-", label=f"slope {slope:.2f}")
plt.loglog()
plt.xlabel("p / K")
plt.ylabel("z − 2d")
plt.legend()
plt.savefig("excess_contacts.png")
print(f"slope {slope:.3f}")
