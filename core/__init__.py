"""Everything Consilium does that needs no window: files, methods, models and training."""

import sys

from core.support.imports import WithoutRequests

sys.meta_path.insert(0, WithoutRequests())
