"""The fixed data behind the named scenarios."""

from pathlib import Path

import numpy as np

from ..support.arrays import Array

# Table 1: height, centre x, centre y, width x, width y.
PAPER_KERNELS = (
    (1.0, -0.9, 1.0, 0.45, 0.37),
    (1.0, -0.4, -1.0, 0.40, 0.49),
    (1.0, 0.9, 0.1, 0.38, 0.45),
    (0.68, 1.0, -1.3, 0.28, 0.20),
    (0.6, -1.3, -0.2, 0.19, 0.29),
    (0.5, 1.2, 1.2, 0.23, 0.18),
)


def paper_field() -> Array:
    """Table 1's kernels (36) on 50 x 50 points from -1.5 to 1.5, x along columns, times 100."""
    y, x = np.meshgrid(*[np.linspace(-1.5, 1.5, 50)] * 2, indexing="ij")
    field = np.zeros((50, 50))
    for height, centre_x, centre_y, width_x, width_y in PAPER_KERNELS:
        field += (
            100 * height * np.exp(-(((x - centre_x) / width_x) ** 2 + ((y - centre_y) / width_y) ** 2) / 2)
        )
    return field


def strait_depths() -> Array:
    """Depths round the Strait of Georgia, in per cent of the greatest (427 m). North is up; land is NaN."""
    elevation = _matplotlib_sample("topobathy.npz", "topo")[::-1][:62]
    return np.where(elevation < 0, 100 * elevation / elevation.min(), np.nan)


def fault_elevations() -> Array:
    """Metres above sea level round the Jacksboro fault."""
    return _matplotlib_sample("jacksboro_fault_dem.npz", "elevation")


def _matplotlib_sample(file: str, name: str) -> Array:
    import matplotlib

    with np.load(Path(matplotlib.get_data_path(), "sample_data", file)) as arrays:
        return np.asarray(arrays[name], float)
