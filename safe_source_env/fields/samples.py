"""The fixed data behind the named scenarios."""

import hashlib
import zipfile
import zlib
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

# Matplotlib does not promise to keep its samples. These are digests of the numbers, however they are packed.
SAMPLE_DIGESTS = {
    "topobathy.npz": "d1825833b1f666f09b66bde6c346baf8ec9718c6a5ebb4c04f1f6d55299c4b41",
    "jacksboro_fault_dem.npz": "bbfea3d17db1a6e54b16897ba82c493032fcbb3197dc29d4878c339275e9bbd1",
}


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


def tidal_depths() -> Array:
    """81 frames of metres of water in the Strait of Georgia, from low water. A tide of 4 m comes every 30."""
    from scipy import ndimage

    depths = -_matplotlib_sample("topobathy.npz", "topo")[::-1][:62, 20:100]
    waters, _ = ndimage.label(depths > 0, np.ones((3, 3)))
    strait = waters == np.bincount(waters[waters > 0]).argmax()
    tide = 2 - 2 * np.cos(2 * np.pi * np.arange(81) / 30)
    return np.where(strait, depths + tide.round(6)[:, None, None], np.nan)


def fault_elevations() -> Array:
    """Metres above sea level round the Jacksboro fault."""
    return _matplotlib_sample("jacksboro_fault_dem.npz", "elevation")


def _matplotlib_sample(file: str, name: str) -> Array:
    import matplotlib

    path = Path(matplotlib.get_data_path(), "sample_data", file)
    advice = "so this scenario cannot be built; reinstall Matplotlib, or use its release 3.11"
    try:
        with np.load(path) as arrays:
            values = np.asarray(arrays[name], float)
    except (OSError, KeyError, ValueError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        raise ValueError(f"Matplotlib's sample data {path} cannot be read ({error}), {advice}") from error
    digest = hashlib.sha256(repr(values.shape).encode() + values.astype("<f8").tobytes()).hexdigest()
    if digest != SAMPLE_DIGESTS[file]:
        raise ValueError(f"Matplotlib's sample data {path} has changed, {advice}")
    return values
