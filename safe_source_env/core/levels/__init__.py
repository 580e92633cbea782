"""Drawing levels. Each seed must go on giving the same bits, so sums keep their order."""
