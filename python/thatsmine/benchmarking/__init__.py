"""Each fast path beside a fair baseline, timed in one run. docs/performance.md has the method."""
