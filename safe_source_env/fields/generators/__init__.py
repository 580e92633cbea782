"""Fields that are drawn anew for each level. Each module holds one generator: its settings and its kernel."""

from .base import Generator, as_field
from .crops import Crops
from .emitters import Emitters
from .moats import Moats
from .moving_peaks import MovingPeaks
from .peaks import Peaks
from .supplied import Pool

__all__ = ["Crops", "Emitters", "Generator", "Moats", "MovingPeaks", "Peaks", "Pool", "as_field"]
